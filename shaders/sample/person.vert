// A quad round one drawn person. `at` is in head heights from the middle of the face.
#include "engine/quad.glsl"

uniform vec2 centre;
uniform float head;  // half the face's height, in pixels
out vec2 at;

void main() {
    at = mix(vec2(-1.75, -1.6), vec2(1.75, (resolution.y - centre.y) / head), quad_corner());
    gl_Position = pixel_to_clip(centre + at * head);
}
