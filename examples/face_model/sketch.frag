// Draws the model's output for each face where that face is.
#include "engine/effect.glsl"
#include "engine/crops.glsl"

layout(std430) readonly buffer edges { float strength[]; };
uniform ivec4 edges_shape;  // for one face

void main() {
    int crop = crop_of(FACE_INDEX);
    if (crop < 0) discard;
    vec2 at = (inverse(crops[crop].to_picture) * vec3(UV * RESOLUTION, 1.0)).xy;
    ivec2 size = edges_shape.wz, cell = clamp(ivec2(at * vec2(size)), ivec2(0), size - 1);
    float ink = smoothstep(0.05, 0.5, strength[(crop * size.y + cell.y) * size.x + cell.x]);
    COLOR = vec4(vec3(1.0 - ink), 1.0 - smoothstep(0.44, 0.48, distance(at, vec2(0.5))));
}
