// The shift, turn and scale that best take a face's landmarks to five points of the input, undone.
#include "around_box.glsl"

uniform float targets[10];

mat3 place(Detection face) {
    if ((face.flags & HAS_LANDMARKS) == 0u) return around_box(face);
    vec2 target_mean = vec2(0.0), mean = vec2(0.0), turn = vec2(0.0);
    for (int n = 0; n < 5; n++) {
        target_mean += 0.2 * vec2(targets[2 * n], targets[2 * n + 1]);
        mean += 0.2 * face.landmarks[n];
    }
    float spread = 0.0;
    for (int n = 0; n < 5; n++) {
        vec2 a = vec2(targets[2 * n], targets[2 * n + 1]) - target_mean, b = face.landmarks[n] - mean;
        turn += vec2(dot(a, b), a.x * b.y - a.y * b.x);
        spread += dot(b, b);
    }
    vec2 right = turn * spread / max(dot(turn, turn), 1e-9), down = vec2(-right.y, right.x);
    vec2 corner = mean - target_mean.x * right - target_mean.y * down;
    return mat3(vec3(crop_size.x * right, 0.0), vec3(crop_size.y * down, 0.0), vec3(corner, 1.0));
}
