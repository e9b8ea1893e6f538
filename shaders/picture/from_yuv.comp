// Stored Y, U and V planes to an upright RGBA picture.
#include "tone_map.glsl"
layout(local_size_x = 32, local_size_y = 8) in;

layout(std430) readonly buffer Planes { uint words[]; };
layout(rgba8) writeonly uniform image2D picture;
uniform mat4 to_rgb;
uniform ivec2 chroma_shift;
uniform bvec3 orientation;  // transpose, flip x, flip y
uniform ivec3 starts, widths;  // of each plane, in samples

float sample_at(int plane, ivec2 at) {
    const uint IN_A_WORD = 32u / uint(BITS);
    uint index = uint(starts[plane] + at.y * widths[plane] + at.x);
    return float(bitfieldExtract(words[index / IN_A_WORD], int(index % IN_A_WORD) * BITS, BITS));
}

void main() {
    ivec2 size = imageSize(picture), pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, size))) return;
    ivec2 at = ivec2(orientation.y ? size.x - 1 - pixel.x : pixel.x,
                     orientation.z ? size.y - 1 - pixel.y : pixel.y);
    if (orientation.x) at = at.yx;
    // Chroma is repeated, not interpolated, so that to_yuv.comp gives back what came in.
    vec4 yuv = vec4(sample_at(0, at), sample_at(1, at >> chroma_shift), sample_at(2, at >> chroma_shift), 1.0);
    vec3 rgb = clamp((to_rgb * yuv).rgb, 0.0, 1.0);
#if TRANSFER == 16
    rgb = tone_map(pq_to_nits(rgb));
#elif TRANSFER == 18
    rgb = tone_map(hlg_to_nits(rgb));
#endif
    imageStore(picture, pixel, vec4(rgb, 1.0));
}
