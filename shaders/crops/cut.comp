// Each crop becomes a row of a network's input. Spare rows are cleared of any earlier face.
#include "engine/crops.glsl"
layout(local_size_x = 32, local_size_y = 4) in;

layout(std430) writeonly buffer Tensor { float tensor[]; };
uniform sampler2D picture;
uniform ivec2 size;
uniform vec3 mean, deviation;
uniform bool bgr;

vec3 color_at(ivec2 at, mat3 to_picture) {
    vec2 extent = vec2(textureSize(picture, 0));
    vec2 right = to_picture[0].xy / float(size.x), down = to_picture[1].xy / float(size.y);
    // Each tap blends two pixels a side, so this many leave none of a large face out.
    int taps = int(clamp(ceil(0.5 * length(right)), 1.0, 8.0));
    vec3 sum = vec3(0.0);
    vec2 corner = to_picture[2].xy + float(at.x) * right + float(at.y) * down;
    right /= float(taps);
    down /= float(taps);
    for (int y = 0; y < taps; y++) {
        for (int x = 0; x < taps; x++) {
            vec2 point = corner + (float(x) + 0.5) * right + (float(y) + 0.5) * down;
            bool inside = all(greaterThanEqual(point, vec2(0.0))) && all(lessThan(point, extent));
            sum += float(inside || EXTEND_EDGES == 1) * textureLod(picture, point / extent, 0.0).rgb;
        }
    }
    return sum / float(taps * taps);
}

void main() {
    ivec2 at = ivec2(gl_GlobalInvocationID.xy);
    int row = int(gl_GlobalInvocationID.z), pixels = size.x * size.y, pixel = at.y * size.x + at.x;
    if (any(greaterThanEqual(at, size))) return;
    vec3 color = vec3(0.0);
    if (row < int(crop_count)) color = color_at(at, crops[row].to_picture);
    if (CHANNELS == 1) color = vec3(dot(color, vec3(0.299, 0.587, 0.114)));
    vec3 value = (255.0 * (bgr ? color.bgr : color) - mean) / deviation;
    for (int channel = 0; channel < CHANNELS; channel++) {
        int place = CHANNELS_LAST == 1 ? CHANNELS * pixel + channel : channel * pixels + pixel;
        tensor[row * CHANNELS * pixels + place] = value[channel];
    }
}
