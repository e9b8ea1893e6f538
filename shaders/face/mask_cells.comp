// The few mean colours that a blurred or pixelated mask keeps. Nothing finer reaches the output.
// Each face gets a tile of an atlas: its cells as they are, or a smooth surface through them.
// It also orders the masks by size, so that where they overlap the coarsest is drawn last.
#include "mask_box.glsl"
#include "mask_atlas.glsl"
#include "engine/picture/area.glsl"
layout(local_size_x = 8, local_size_y = 8) in;

uniform sampler2D picture;
layout(rgba8) writeonly uniform image2D atlas;
layout(std430) writeonly buffer Order { uint order[]; };
shared vec3 means[8][8];
shared uint rank;

float area_of(uint face) {
    vec4 cover = detections[face].cover;
    precise float area = (cover.z - cover.x) * (cover.w - cover.y);
    return area;
}

// This thread's share of the masks that are drawn before this one. Two of one rank would leave one
// out, so areas are exact and are compared as bits.
uint finer_than(uint face) {
    uint own = floatBitsToUint(area_of(face)), count = 0u;
    for (uint other = gl_LocalInvocationIndex; other < detection_count; other += 64u) {
        uint theirs = floatBitsToUint(area_of(other));
        count += uint(theirs < own || (theirs == own && other < face));
    }
    return count;
}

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
        if (gl_LocalInvocationIndex == 0u) rank = 0u;
        if (all(lessThan(cell, ivec2(cells)))) means[cell.y][cell.x] = area_mean(picture, low, low + size, 16).rgb;
        memoryBarrierShared();
        barrier();
        atomicAdd(rank, finer_than(face));
        for (int corner = 0; corner < 4; corner++) {
            ivec2 texel = 2 * cell + ivec2(corner & 1, corner >> 1);
            vec3 color = mode == BLUR ? blurred(vec2(texel * cells) / float(TILE - 1)) : mean_of(texel);
            imageStore(atlas, tile_corner(int(face)) + texel, vec4(color, 1.0));
        }
        memoryBarrierShared();
        barrier();
        if (gl_LocalInvocationIndex == 0u) order[rank] = face;
    }
}
