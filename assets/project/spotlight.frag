#include "engine/effect.glsl"

uniform float darkness = 0.6;                 // min=0 max=1
uniform float radius = 1.3;                   // min=0.5 max=4 In face heights.
uniform vec3 tint = vec3(1.0, 0.95, 0.85);    // The light's colour.

void main() {
    float light = 0.0;
    for (uint n = 0u; n < detection_count; n++) {
        vec4 box = detections[n].box;
        float away = distance(UV * RESOLUTION, box_centre(box)) / box_size(box).y;
        light = max(light, 1.0 - smoothstep(0.5 * radius, radius, away));
    }
    COLOR = texture(PICTURE, UV);
    COLOR.rgb *= mix(vec3(1.0 - darkness), tint, light);
}
