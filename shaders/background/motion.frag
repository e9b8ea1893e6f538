// How much the picture has changed around each place, from 0 for noise to 1 for a movement.
#include "state.glsl"

uniform sampler2D small, state;
in vec2 uv;
out vec4 color;

void main() {
    float most = 0.0;
    for (int corner = 0; corner < 4; corner++) {
        vec2 at = uv + (2.0 * vec2(corner & 1, corner >> 1) - 1.0) / SIDE;
        most = max(most, distance(textureLod(small, at, 0.0).rgb, textureLod(state, at, 0.0).rgb));
    }
    color = vec4(smoothstep(0.02, 0.08, most));
}
