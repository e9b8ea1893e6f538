// A quad for each detection: its box, or a sprite that keeps its aspect and covers the box.
#include "engine/quad.glsl"
#include "engine/detections.glsl"

uniform float scale;
uniform vec2 offset;
uniform float aspect;  // the sprite's width over its height, or 0 for the box itself
out vec2 uv;
flat out vec2 size;
flat out float score;

void main() {
    Detection face = detections[gl_InstanceID];
    vec2 box = box_size(face.box);
    size = scale * (aspect > 0.0 ? max(box.x / aspect, box.y) * vec2(aspect, 1.0) : box);
    uv = quad_corner();
    score = face.score;
    gl_Position = pixel_to_clip(box_centre(face.box) + offset * box + (uv - 0.5) * size);
}
