// The next state. Where the picture is still, the matte is averaged over time; where it moves, not.
#include "state.glsl"

uniform sampler2D small, state, motion;
uniform ivec2 matte_size;
uniform float least_rate;
layout(std430) readonly buffer Matte { float matte[]; };
in vec2 uv;
out vec4 color;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy), cell = min(ivec2(uv * vec2(matte_size)), matte_size - 1);
    float found = matte[cell.y * matte_size.x + cell.x];
    // By its bits, since a driver may assume that there is no NaN.
    bool finite = (floatBitsToUint(found) & 0x7f800000u) != 0x7f800000u;
    vec4 now = vec4(texelFetch(small, at, 0).rgb, finite ? clamp(found, 0.0, 1.0) : 0.0);
    vec4 before = texelFetch(state, at, 0);
    float rate = max(least_rate, min(2.0 * textureLod(motion, uv, 0.0).r, 1.0));
    // What has plainly become room is hidden at once.
    color = mix(before, now, max(rate, smoothstep(0.6, 0.8, before.a - now.a)));
}
