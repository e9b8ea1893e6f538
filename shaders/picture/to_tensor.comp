// Preprocess: a view of the picture becomes a network's input tensor.
#include "area.glsl"
layout(local_size_x = 32, local_size_y = 4) in;

uniform sampler2D picture;
layout(std430) writeonly buffer Tensor { float tensor[]; };
uniform ivec2 size;
uniform mat3 to_picture;  // from the tensor's pixels to the picture's
uniform vec2 footprint;   // picture pixels to a tensor pixel
uniform vec3 mean, deviation;
uniform bool bgr;

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(at, size))) return;
    vec2 centre = (to_picture * vec3(vec2(at) + 0.5, 1.0)).xy;
    vec2 extent = vec2(textureSize(picture, 0));
    vec3 color = vec3(0.0);
    if (all(greaterThanEqual(centre, vec2(0.0))) && all(lessThan(centre, extent))) {
#if ONE_TO_ONE
        color = texelFetch(picture, ivec2(centre), 0).rgb;
#else
        // A box one pixel wide is bilinear interpolation, so this enlarges as well.
        vec2 reach = 0.5 * max(footprint, 1.0);
        color = area_mean(picture, centre - reach, centre + reach).rgb;
#endif
    }
    vec3 value = (255.0 * (bgr ? color.bgr : color) - mean) / deviation;
    int pixel = at.y * size.x + at.x;
#if CHANNELS == 1
    tensor[pixel] = (255.0 * dot(color, vec3(0.299, 0.587, 0.114)) - mean.x) / deviation.x;
#else
    ivec3 index = CHANNELS_LAST == 1 ? 3 * pixel + ivec3(0, 1, 2)
                                     : pixel + size.x * size.y * ivec3(0, 1, 2);
    tensor[index.x] = value.x;
    tensor[index.y] = value.y;
    tensor[index.z] = value.z;
#endif
}
