#include "engine/effect.glsl"

uniform float keep = 0.9;  // min=0 max=1 How much of the last frame stays.

void main() {
    COLOR = max(COLOR, keep * texture(PREVIOUS, UV));
}
