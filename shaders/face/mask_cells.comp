// The few mean colours that a blurred or pixelated mask keeps. Nothing finer reaches the output.
// Each face gets a tile of an atlas: its cells as they are, or a smooth surface through them.
#include "mask_box.glsl"
#include "mask_atlas.glsl"
#include "engine/picture/area.glsl"
layout(local_size_x = 8, local_size_y = 8) in;

uniform sampler2D picture;
layout(rgba8) writeonly uniform image2D atlas;
shared vec3 means[8][8];

vec3 mean_of(ivec2 cell) {
    cell = clamp(cell, 0, cells - 1);
    return means[cell.y][cell.x];
}

// A quadratic B-spline.
vec3 blurred(vec2 place) {
    vec2 f = fract(place);
    vec2 weights[3] = vec2[](0.5 * (1.0 - f) * (1.0 - f), 0.5 + f - f * f, 0.5 * f * f);
    vec3 sum = vec3(0.0);
    for (int y = 0; y < 3; y++) for (int x = 0; x < 3; x++)
        sum += weights[x].x * weights[y].y * mean_of(ivec2(floor(place)) + ivec2(x, y) - 1);
    return sum;
}

void main() {
    ivec2 cell = ivec2(gl_LocalInvocationID.xy);
    vec2 extent = vec2(textureSize(picture, 0));
    for (uint face = gl_WorkGroupID.x; face < detection_count; face += gl_NumWorkGroups.x) {
        vec4 box = mask_box(detections[face]);
        vec2 size = max(box_size(box) / float(cells), 1.0);
        // A cell over the edge slides inside, so that it never shrinks to a few sharp pixels.
        vec2 low = clamp(box.xy + vec2(cell) * size, vec2(0.0), max(extent - size, 0.0));
        if (all(lessThan(cell, ivec2(cells)))) means[cell.y][cell.x] = area_mean(picture, low, low + size, 16).rgb;
        memoryBarrierShared();
        barrier();
        for (int corner = 0; corner < 4; corner++) {
            ivec2 texel = 2 * cell + ivec2(corner & 1, corner >> 1);
            vec3 color = mode == BLUR ? blurred(vec2(texel * cells) / float(TILE - 1)) : mean_of(texel);
            imageStore(atlas, tile_corner(int(face)) + texel, vec4(color, 1.0));
        }
        barrier();
    }
}
