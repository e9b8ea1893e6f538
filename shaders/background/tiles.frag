// The least and the most person in and around each tile.
#include "state.glsl"

uniform sampler2D state;
out vec4 color;

void main() {
    vec2 corner = floor(gl_FragCoord.xy) * float(TILE) - float(MARGIN);
    vec4 least = vec4(1.0), most = vec4(0.0);
    for (int y = 1; y < TILE + 2 * MARGIN; y += 2) {
        for (int x = 1; x < TILE + 2 * MARGIN; x += 2) {
            vec4 four = textureGather(state, (corner + vec2(x, y)) / SIDE, 3);
            least = min(least, four);
            most = max(most, four);
        }
    }
    color = vec4(firm(min(min(least.x, least.y), min(least.z, least.w))),
                 firm(max(max(most.x, most.y), max(most.z, most.w))), 0.0, 1.0);
}
