// Where a point of a head goes on the canvas and in its depth buffer.
#include "engine/quad.glsl"
#include "engine/mesh.glsl"

// A smaller head is further away, as through a lens as long as the picture is wide.
vec4 head_to_clip(int mesh, vec3 pixel) {
    float pixels_a_metre = length(meshes[mesh].head[0].xyz);
    float metres = max((resolution.x + pixel.z) / pixels_a_metre, 1e-4);
    return vec4(pixel_to_clip(pixel.xy).xy, clamp(log2(metres) / 14.0, -1.0, 1.0), 1.0);
}
