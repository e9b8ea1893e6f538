// Quads with no vertex buffer. Pixels count from the top left of the picture.

uniform vec2 resolution;

// This vertex's corner of its quad, from (0, 0) to (1, 1).
vec2 quad_corner() {
    const vec2 CORNERS[6] = vec2[](vec2(0, 0), vec2(1, 0), vec2(0, 1),
                                   vec2(0, 1), vec2(1, 0), vec2(1, 1));
    return CORNERS[gl_VertexID % 6];
}

vec4 pixel_to_clip(vec2 pixel) {
    return vec4(2.0 * pixel / resolution - 1.0, 0.0, 1.0);
}
