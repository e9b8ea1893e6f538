#include "engine/quad.glsl"
#include "engine/detections.glsl"

uniform float scale;
out vec2 at;  // the smiley runs from -1 to 1

void main() {
    vec4 cover = detections[gl_InstanceID].cover;
    at = 2.0 * quad_corner() - 1.0;
    float radius = 0.5 * scale * max(box_size(cover).x, box_size(cover).y);
    gl_Position = pixel_to_clip(box_centre(cover) + at * radius);
    if (overflowed != 0u) {  // some faces are not in the list, so hide everything
        at = vec2(0.0);
        gl_Position = pixel_to_clip(quad_corner() * resolution);
    }
}
