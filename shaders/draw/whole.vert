// One quad over the whole target.
#include "engine/quad.glsl"

out vec2 uv;

void main() {
    uv = quad_corner();
    gl_Position = vec4(2.0 * uv - 1.0, 0.0, 1.0);
}
