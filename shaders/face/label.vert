// A pill under each face, as long as "#12 98%" needs.
#include "engine/quad.glsl"
#include "engine/detections.glsl"

uniform vec2 cell;
uniform bool show_id, show_score;
out vec2 at;  // in glyph cells
flat out ivec4 numbers;  // id, its digits, percent, its digits
flat out float text_length;

int digits(int number) {
    int count = 1;
    for (; number > 9; number /= 10) count++;
    return count;
}

void main() {
    Detection face = detections[gl_InstanceID];
    int percent = int(round(100.0 * face.score));
    numbers = ivec4(face.id, show_id && face.id > 0 ? digits(face.id) : 0, percent, show_score ? digits(percent) : 0);
    int shown = sign(numbers.y) + sign(numbers.w);
    text_length = float(numbers.y + numbers.w + 2 * shown - 1);
    vec2 cells = shown == 0 ? vec2(0.0) : vec2(text_length + 1.6, 1.0);
    vec2 corner = vec2(box_centre(face.box).x - 0.5 * cells.x * cell.x, face.box.w + 0.3 * cell.y);
    corner = clamp(corner, vec2(0.0), max(resolution - cells * cell, 0.0));
    at = quad_corner() * cells - vec2(0.8, 0.0);
    gl_Position = pixel_to_clip(corner + quad_corner() * cells * cell);
}
