// Choose the largest faces, and place a crop on each. FRAMING defines `mat3 place(Detection)`.
#define OWN_CROPS_BLOCK
#include "engine/detections.glsl"
#include "engine/crops.glsl"
#include FRAMING
layout(local_size_x = 64) in;  // at least the most faces

layout(std430) buffer Crops { uint crop_count; uint crops_spare[3]; Crop crops[]; };
uniform int most;

const uint LAST = 16383u;  // of the most detections that a frame can have
shared uint chosen[64];

// Larger faces have larger keys, and of equal faces the earlier one has.
uint key_of(uint face) {
    vec2 size = box_size(detections[face].box);
    return uint(clamp(8.0 * sqrt(abs(size.x * size.y)), 1.0, 262000.0)) << 14 | (LAST - face);
}

void main() {
    uint thread = gl_LocalInvocationID.x, total = min(detection_count, LAST + 1u);
    uint count = min(total, uint(most));
    chosen[thread] = 0u;
    memoryBarrierShared();
    barrier();
    for (int place_number = 0; place_number < most; place_number++) {
        uint bound = place_number == 0 ? 0xffffffffu : chosen[place_number - 1], best = 0u;
        for (uint face = thread; face < total; face += 64u) {
            uint key = key_of(face);
            if (key < bound) best = max(best, key);
        }
        if (best != 0u) atomicMax(chosen[place_number], best);
        memoryBarrierShared();
        barrier();
    }
    if (thread == 0u) crop_count = count;
    if (thread < count) {
        uint face = LAST - (chosen[thread] & LAST);
        crops[thread].to_picture = place(detections[face]);
        crops[thread].face = int(face);
    }
}
