// A sprite pinned to a part of each face.
#include "engine/quad.glsl"
#include "engine/detections.glsl"

const int EYES = 0, NOSE = 1, MOUTH = 2, HEAD = 3;
uniform int anchor, sprites;
uniform float aspect, scale;
uniform vec2 offset;
out vec2 uv;

vec2 anchor_point(Detection face, vec2 down, float width) {
    if ((face.flags & HAS_LANDMARKS) == 0u) {  // where those parts usually are in a box
        const float USUAL[4] = float[](-0.12, 0.07, 0.26, -0.55);
        return box_centre(face.box) + down * box_size(face.box).y * USUAL[anchor];
    }
    vec2 eyes = 0.5 * (face.landmarks[0] + face.landmarks[1]);
    if (anchor == NOSE) return face.landmarks[2];
    if (anchor == MOUTH) return 0.5 * (face.landmarks[3] + face.landmarks[4]);
    return anchor == EYES ? eyes : eyes - 0.62 * width * down;
}

void main() {
    Detection face = detections[gl_InstanceID];
    vec2 across = eye_line(face), down = vec2(-across.y, across.x), size = box_size(face.box);
    // From the box's area, which changes little when the head turns or rolls.
    float width = 0.88 * sqrt(size.x * size.y);
    vec2 local = width * (offset + scale * (quad_corner() - 0.5) * vec2(1.0, 1.0 / aspect));
    gl_Position = pixel_to_clip(anchor_point(face, down, width) + mat2(across, down) * local);
    int sprite = max(face.id - 1, 0) % sprites;
    uv = (quad_corner() + vec2(sprite, 0.0)) / vec2(sprites, 1.0);
}
