// The room's colours on the blur's grid, times a weight that is next to nothing near the person.
#include "state.glsl"

uniform sampler2D small, state;
uniform vec2 resolution;
uniform ivec2 taps;
in vec2 uv;
out vec4 color;

void main() {
    vec3 sum = vec3(0.0);
    float person = 0.0;
    vec2 wider = 1.0 / resolution + 4.0 / SIDE;
    for (int y = 0; y < taps.y; y++) {
        for (int x = 0; x < taps.x; x++) {
            vec2 offset = (vec2(x, y) + 0.5) / vec2(taps) - 0.5;
            sum += textureLod(small, uv + offset / resolution, 0.0).rgb;
            person = max(person, textureLod(state, uv + 1.5 * offset * wider, 0.0).a);
        }
    }
    float weight = max(1.0 - smoothstep(0.1, 0.5, person), 1e-5);
    color = weight * vec4(sum / float(taps.x * taps.y), 1.0);
}
