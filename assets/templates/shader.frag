// Save this file while the scene plays, and see the change at once.
#include "engine/effect.glsl"

uniform float vignette = 0.5;  // min=0 max=1 A uniform shows in the inspector.
uniform vec3 tint = vec3(1.0, 1.0, 1.0);

void main() {
    COLOR = texture(PICTURE, UV);
    float edge = smoothstep(0.25, 0.75, distance(UV, vec2(0.5)));
    COLOR.rgb *= tint * (1.0 - vignette * edge);
}
