// The points that the expression network reads, a row for each mesh.
#include "engine/mesh.glsl"
layout(local_size_x = 64) in;

layout(std430) readonly buffer Subset { int subset[]; };
layout(std430) writeonly buffer Tensor { vec2 tensor[]; };

void main() {
    int n = int(gl_GlobalInvocationID.x), mesh = int(gl_GlobalInvocationID.y);
    if (n >= SUBSET_POINTS) return;
    vec2 point = vec2(n, n & 1);  // for a spare row; equal points would divide by zero
    if (mesh < int(mesh_count)) point = mesh_point(mesh, subset[n]).xy - mesh_point(mesh, 168).xy;
    tensor[mesh * SUBSET_POINTS + n] = point;
}
