// A magnifying glass on each face.
#include "engine/effect.glsl"

uniform float strength = 0.5;  // min=-1 max=1

void main() {
    float away = 2.0 * length(FACE_UV - 0.5);
    vec2 centre = box_centre(FACE.box) / RESOLUTION;
    COLOR = texture(PICTURE, mix(UV, centre, strength * (1.0 - smoothstep(0.0, 1.0, away))));
}
