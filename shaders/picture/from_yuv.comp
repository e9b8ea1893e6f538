// Stored Y, U and V planes to an upright RGBA picture.
#include "tone_map.glsl"
layout(local_size_x = 32, local_size_y = 8) in;

uniform sampler2D plane_y, plane_u, plane_v;
layout(rgba8) writeonly uniform image2D picture;
uniform mat4 to_rgb;
uniform ivec2 chroma_shift;
uniform bvec3 orientation;  // transpose, flip x, flip y

void main() {
    ivec2 size = imageSize(picture), pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, size))) return;
    ivec2 at = ivec2(orientation.y ? size.x - 1 - pixel.x : pixel.x,
                     orientation.z ? size.y - 1 - pixel.y : pixel.y);
    if (orientation.x) at = at.yx;
    // Chroma is repeated, not interpolated, so that to_yuv.comp gives back what came in.
    vec4 yuv = vec4(texelFetch(plane_y, at, 0).r, texelFetch(plane_u, at >> chroma_shift, 0).r,
                    texelFetch(plane_v, at >> chroma_shift, 0).r, 1.0);
    vec3 rgb = clamp((to_rgb * yuv).rgb, 0.0, 1.0);
#if TRANSFER == 16
    rgb = tone_map(pq_to_nits(rgb));
#elif TRANSFER == 18
    rgb = tone_map(hlg_to_nits(rgb));
#endif
    imageStore(picture, pixel, vec4(rgb, 1.0));
}
