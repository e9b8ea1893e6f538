// A flame from each open mouth, which points where the head does.
#include "engine/effect.glsl"
#include "engine/mesh.glsl"
#include "engine/expressions.glsl"

void main() {
    int mesh = mesh_of(FACE_INDEX);
    float strength = smoothstep(0.1, 0.4, expression(mesh, JAW_OPEN));
    if (strength == 0.0) discard;
    vec2 mouth = 0.5 * (mesh_point(mesh, 13) + mesh_point(mesh, 14)).xy;
    vec2 way = normalize((meshes[mesh].head * vec4(0.0, -0.7, 1.0, 0.0)).xy + 1e-4);
    vec2 away = (UV * RESOLUTION - mouth) / meshes[mesh].width;
    float along = dot(away, way), across = dot(away, vec2(-way.y, way.x));
    across += 0.07 * along * (sin(15.0 * along - 23.0 * TIME) + sin(9.0 * along + 31.0 * across - 17.0 * TIME));
    float heat = smoothstep(-0.05, 0.03, along) * (1.0 - smoothstep(0.1, 1.1, along / strength));
    heat *= 1.0 - smoothstep(0.0, 0.13 + 0.35 * max(along, 0.0), abs(across));
    COLOR = vec4(1.0, 1.3 * heat, 2.5 * heat - 1.7, min(3.0 * heat, 1.0));
}
