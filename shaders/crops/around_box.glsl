// A crop of the input's shape that holds so many boxes.
uniform vec2 crop_size;
uniform float scale;
uniform bool upright;

mat3 around_box(Detection face) {
    vec2 steps = box_size(face.box) / crop_size;
    vec2 across = upright ? eye_line(face) : vec2(1.0, 0.0);
    return crop_around(box_centre(face.box), scale * max(steps.x, steps.y) * crop_size, across);
}
