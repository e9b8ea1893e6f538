// Preprocess: a view of the picture becomes a network's input tensor.
#include "area.glsl"
layout(local_size_x = 32, local_size_y = 4) in;

#define AREA 0
#define EXACT 1
#define BILINEAR 2

uniform sampler2D picture;
uniform ivec2 size;
uniform mat3 to_picture;  // from the tensor's pixels to the picture's
uniform vec2 footprint;   // picture pixels to a tensor pixel
uniform vec3 mean, deviation;
uniform bool bgr, backdrop;

vec3 value_at(ivec2 at) {
    vec2 centre = (to_picture * vec3(vec2(at) + 0.5, 1.0)).xy;
    vec2 extent = vec2(textureSize(picture, 0));
    vec4 seen = vec4(0.0, 0.0, 0.0, 1.0);
    if (all(greaterThanEqual(centre, vec2(0.0))) && all(lessThan(centre, extent))) {
#if SAMPLING == EXACT
        seen = texelFetch(picture, ivec2(centre), 0);
#elif SAMPLING == BILINEAR
        seen = textureLod(picture, centre / extent, 0.0);
#else
        // A box one pixel wide is bilinear interpolation, so this enlarges as well.
        vec2 reach = 0.5 * max(footprint, 1.0);
        seen = area_mean(picture, centre - reach, centre + reach, 32);
#endif
    }
    vec3 color = backdrop ? mix(vec3(0.6), seen.rgb, seen.a) : seen.rgb;
    if (CHANNELS == 1) color = vec3(dot(color, vec3(0.299, 0.587, 0.114)));
    return (255.0 * (bgr ? color.bgr : color) - mean) / deviation;
}

#if SAMPLING != AREA
// With little to filter, storing is the cost, so a thread stores four pixels of each plane at once.
layout(std430) writeonly buffer Tensor { vec4 tensor[]; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy) * ivec2(4, 1);
    if (any(greaterThanEqual(at, size))) return;
    mat3x4 planes = transpose(mat4x3(value_at(at), value_at(at + ivec2(1, 0)),
                                     value_at(at + ivec2(2, 0)), value_at(at + ivec2(3, 0))));
    for (int channel = 0; channel < CHANNELS; channel++)
        tensor[((channel * size.y + at.y) * size.x + at.x) / 4] = planes[channel];
}
#else
layout(std430) writeonly buffer Tensor { float tensor[]; };

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(at, size))) return;
    vec3 value = value_at(at);
    int pixel = at.y * size.x + at.x;
    for (int channel = 0; channel < CHANNELS; channel++)
        tensor[CHANNELS_LAST == 1 ? CHANNELS * pixel + channel : channel * size.x * size.y + pixel] = value[channel];
}
#endif
