// The triangles of each mesh.
#include "project.glsl"

layout(std430) readonly buffer Corners { vec4 corners[]; };  // u, v, the point's number, and 1 if skin
out vec2 uv;
out vec3 barycentric;
flat out float skin;
invariant gl_Position;  // the depth is drawn first, and must be met exactly

void main() {
    vec4 corner = corners[gl_VertexID];
    uv = corner.xy;
    skin = corner.w;
    barycentric = vec3(equal(ivec3(gl_VertexID % 3), ivec3(0, 1, 2)));
    gl_Position = head_to_clip(gl_InstanceID, mesh_point(gl_InstanceID, int(corner.z)));
}
