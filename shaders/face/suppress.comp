// Suppress, second half: greedy non-maximum suppression over the ranking, a block at a time.
// A box survives if no better survivor overlaps it. Survivors are appended best first.
#include "candidates.glsl"
layout(local_size_x = BLOCK) in;

layout(std430) readonly buffer Candidates { uint count; uint spare[3]; Detection candidates[]; };
layout(std430) readonly buffer Ranking { Ranked ranking[]; };
layout(std430) coherent buffer Survivors {
    uint strong_count;
    uint survivor_count;
    uint overflowed;
    uint unused;
    Detection survivors[];
};
uniform float overlap;
uniform uint capacity;
uniform uvec2 span;  // the part of the ranking for this dispatch

const uint WORDS = uint(BLOCK) / 32u;
shared vec4 boxes[BLOCK];
shared uint kept[WORDS], undecided[WORDS];  // a bit for each box of the block
shared uint strong, waiting;

bool overlaps(vec4 a, vec4 b) {
    vec2 common_size = max(min(a.zw, b.zw) - max(a.xy, b.xy), 0.0);
    float both = common_size.x * common_size.y;
    return both > overlap * ((a.z - a.x) * (a.w - a.y) + (b.z - b.x) * (b.w - b.y) - both);
}

// A bit for each of eight boxes. With no branch between them, their loads overlap.
uint overlaps_of_eight(vec4 box, uint first) {
    uint bits = 0u;
    for (uint n = 0u; n < 8u; n++) bits |= uint(overlaps(box, boxes[first + n])) << n;
    return bits;
}

void sync() {
    groupMemoryBarrier();
    barrier();
}

// Whether a box overlaps none of the survivors of earlier blocks.
bool clear_of_survivors(vec4 box, uint total) {
    uint hits = 0u;
    for (uint first = 0u; first < total; first += uint(BLOCK)) {
        uint thread = gl_LocalInvocationIndex;
        boxes[thread] = first + thread < total ? survivors[first + thread].box : vec4(0.0);
        sync();
        for (uint n = 0u; n < min(uint(BLOCK), total - first); n += 8u) hits |= overlaps_of_eight(box, n);
        sync();
    }
    return hits == 0u;
}

void main() {
    uint thread = gl_LocalInvocationIndex, word = thread / 32u, bit = 1u << thread % 32u;
    uint end = min(min(count, uint(CAPACITY)), span.y);
    uint total = span.x == 0u ? 0u : survivor_count;
    bool lost = count > uint(CAPACITY) || (span.x != 0u && overflowed != 0u);
    if (thread == 0u) strong = span.x == 0u ? 0u : strong_count;

    for (uint first = span.x; first < end; first += uint(BLOCK)) {
        Ranked mine = ranking[min(first + thread, end - 1u)];
        bool open = clear_of_survivors(mine.box, total) && first + thread < end;
        boxes[thread] = mine.box;
        if (thread < WORDS) kept[thread] = undecided[thread] = 0u;
        sync();
        if (open) atomicOr(undecided[word], bit);
        uint rivals[WORDS];  // the better boxes of this block that overlap mine
        for (uint w = 0u; w < WORDS; w++) {
            uint mask = 0u, reach = open ? min(thread - min(thread, 32u * w), 32u) : 0u;
            for (uint n = 0u; n < reach; n += 8u) mask |= overlaps_of_eight(mine.box, 32u * w + n) << n;
            rivals[w] = bitfieldExtract(mask, 0, int(reach));
        }
        // Each round settles every box whose rivals are settled, and so at least the best one left.
        for (bool again = true; again;) {
            if (thread == 0u) waiting = 0u;
            sync();
            uint beaten = 0u, blocked = 0u;
            for (uint w = 0u; w < WORDS; w++) {
                beaten |= rivals[w] & kept[w];
                blocked |= rivals[w] & undecided[w];
            }
            sync();
            if (open && (beaten != 0u || blocked == 0u)) {
                if (beaten == 0u) atomicOr(kept[word], bit);
                atomicAnd(undecided[word], ~bit);
                open = false;
            }
            if (open) atomicOr(waiting, 1u);
            sync();
            again = waiting != 0u;
            sync();
        }
        uint slot = total + uint(bitCount(kept[word] & (bit - 1u)));
        for (uint w = 0u; w < WORDS; w++) {
            slot += w < word ? uint(bitCount(kept[w])) : 0u;
            total += uint(bitCount(kept[w]));
        }
        if ((kept[word] & bit) != 0u && slot < capacity) {
            survivors[slot] = candidates[mine.index];
            if (mine.weak == 0u) atomicAdd(strong, 1u);
        }
        lost = lost || total > capacity;
        total = min(total, capacity);
        sync();
    }
    if (thread == 0u) {
        strong_count = max(strong, uint(lost));  // mask.vert needs one instance to hide all
        survivor_count = total;
        overflowed = uint(lost);
    }
}
