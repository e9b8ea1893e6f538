// Several levels in one dispatch. A work group loads its weights while the level before it still runs,
// and then waits for that level's count of finished groups. Groups are numbered as they start, so each
// waits only for groups that are running or done. The last one to finish sets the counts back to zero.
//
// OpenGL promises none of this, so it is used only on NVIDIA's driver. It rests on what CUDA's grid-wide
// barrier does: one thread's fence covers the stores that its group made before a barrier. Loads need no
// fence, since no cache can hold a line that nothing has yet read in this dispatch, and their addresses
// depend on the wait, so that the compiler cannot move them ahead of it.
layout(std430, binding = 5) coherent volatile buffer Progress { uint counts[]; };
#define COUNT(level) counts[32 * (level) + HIDDEN_ZERO]  // a cache line each
const int LEVELS = {{ levels | length }};
shared int ticket, surplus;

int take_ticket() {
    if (gl_LocalInvocationIndex == 0u) ticket = int(atomicAdd(COUNT(LEVELS), 1u));
    barrier();
    return ticket;
}

void wait_for(int level, uint groups) {
    if (gl_LocalInvocationIndex == 0u) {
        uint finished = COUNT(level);
        while (finished < groups) finished = COUNT(level);
        surplus = int(finished - groups);
    }
    barrier();
    earlier_origin = surplus;  // always zero
}

void finish(int group) {
    barrier();
    if (gl_LocalInvocationIndex != 0u) return;
    memoryBarrierBuffer();
    int level = 0{% for end in level_ends[:-1] %} + int(group >= {{ end }}){% endfor %};
    if (level < LEVELS - 1) atomicAdd(COUNT(level), 1u);
    else if (atomicAdd(COUNT(level), 1u) == {{ levels[-1] - 1 }}u)
        for (int n = 0; n <= LEVELS; n++) COUNT(n) = 0u;
}
