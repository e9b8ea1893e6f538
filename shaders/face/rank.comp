// Suppress, first half: sort the candidates. Each counts those that beat it, and that is its place.
// The result does not depend on the order in which the filter appended them.
#include "candidates.glsl"
layout(local_size_x = 64, local_size_y = SHARES) in;  // SHARES threads divide a candidate's count

layout(std430) readonly buffer Candidates { uint count; uint spare[3]; Detection candidates[]; };
layout(std430) readonly buffer Keys { uvec2 keys[]; };
layout(std430) writeonly buffer Ranking { Ranked ranking[]; };

shared uint places[64];

void main() {
    uint index = gl_GlobalInvocationID.x, total = min(count, uint(CAPACITY));
    uint column = gl_LocalInvocationID.x, share = gl_LocalInvocationID.y;
    if (share == 0u) places[column] = 0u;
    memoryBarrierShared();
    barrier();
    if (index < total) {
        uvec2 mine = keys[index];
        uint place = 0u;
        for (uint first = 8u * share; first < total; first += 8u * uint(SHARES)) {
            for (uint n = 0u; n < 8u; n++) {  // unrolled, so that the loads overlap
                uvec2 theirs = keys[min(first + n, total - 1u)];
                uint better = uint(theirs.x > mine.x) | uint(theirs.x == mine.x) & uint(theirs.y < mine.y);
                place += better & uint(first + n < total);
            }
        }
        atomicAdd(places[column], place);
    }
    memoryBarrierShared();
    barrier();
    if (index < total && share == 0u)
        ranking[places[column]] = Ranked(candidates[index].box, index, candidates[index].flags & WEAK);
}
