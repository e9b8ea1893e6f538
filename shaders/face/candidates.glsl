// The lists between the filter and the suppression.
#define OWN_DETECTIONS_BLOCK
#include "engine/detections.glsl"

// What suppression needs of a candidate, apart from the rest so that its loops read little.
struct Ranked {
    vec4 box;
    uint index;
    uint weak;
};

// Strong before weak, then by score. The bits of a positive float sort as the float does.
uint priority(float score, uint flags) {
    return floatBitsToUint(max(score, 0.0)) & 0x7fffffffu | ((flags & WEAK) == 0u ? 1u << 31 : 0u);
}
