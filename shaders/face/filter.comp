// Filter: decode each anchor, and append those over the threshold, in the picture's pixels.
#include "candidates.glsl"
layout(local_size_x = 128) in;

layout(std430) readonly buffer Outputs { float values[]; };
layout(std430) buffer Candidates { uint count; uint spare[3]; Detection candidates[]; };
layout(std430) writeonly buffer Keys { uvec2 keys[]; };
uniform uint offsets[OUTPUT_COUNT];
uniform ivec2 input_size;
uniform uint anchors, first_order;
uniform mat3 to_picture;
uniform vec2 footprint, picture_size;
uniform vec4 region;       // where in the picture this view answers for a box's centre
uniform vec2 sizes;        // the sides, in picture pixels, that this view answers for
uniform vec4 thresholds;   // for small faces, for large faces, and the two sides that mean that
uniform float weak_threshold, least_score;

// Element `index` of the family's output number `which`.
float output_value(int which, uint index) { return values[offsets[which] + index]; }
vec2 output_pair(int which, uint index) {
    return vec2(output_value(which, index), output_value(which, index + 1u));
}

// A family defines anchor_score(anchor), and decode(anchor, detection) in the input's pixels.
#include DECODER

void main() {
    uint anchor = gl_GlobalInvocationID.x;
    if (anchor >= anchors) return;
    float score = anchor_score(anchor);
    if (isnan(score) || isinf(score) || score < least_score) return;
    if (score <= min(weak_threshold, min(thresholds.x, thresholds.y))) return;

    Detection found;
    found.flags = 0u;
    for (int n = 0; n < 5; n++) found.landmarks[n] = vec2(0.0);
    decode(anchor, found);
    vec2 centre = (to_picture * vec3(box_centre(found.box), 1.0)).xy;
    vec2 size = box_size(found.box) * footprint;
    // The box of a face seen sideways must hold it whichever way it leans.
    if (abs(to_picture[0].y) > 0.5) size = vec2(max(size.x, size.y));
    vec4 box = vec4(centre - 0.5 * size, centre + 0.5 * size);
    float side = sqrt(size.x * size.y);
    if (any(isnan(box)) || any(isinf(box)) || any(lessThanEqual(size, vec2(0.0)))) return;
    if (any(lessThanEqual(box.zw, vec2(0.0))) || any(greaterThanEqual(box.xy, picture_size))) return;
    if (any(lessThan(centre, region.xy)) || any(greaterThanEqual(centre, region.zw))) return;
    if (side < sizes.x || side > sizes.y) return;

    float largeness = clamp(log(side / thresholds.z) / log(thresholds.w / thresholds.z), 0.0, 1.0);
    if (score <= thresholds.x + (thresholds.y - thresholds.x) * largeness) {
        if (score <= weak_threshold) return;
        found.flags |= WEAK;
    }
    for (int n = 0; n < 5; n++) {
        found.landmarks[n] = (to_picture * vec3(found.landmarks[n], 1.0)).xy;
        if (any(isnan(found.landmarks[n])) || any(isinf(found.landmarks[n]))) found.flags &= ~HAS_LANDMARKS;
    }
    found.box = found.cover = box;
    found.score = score;
    found.id = 0;
    found.order = first_order + anchor;
    found.unused = uvec2(0u);

    uint slot = atomicAdd(count, 1u);
    if (slot >= uint(CAPACITY)) return;  // the count tells suppress.comp
    candidates[slot] = found;
    keys[slot] = uvec2(priority(score, found.flags), found.order);
}
