// A filled box, from red at a score of one half to green at one.
uniform float opacity;
in vec2 uv;
flat in vec2 size;
flat in float score;
out vec4 color;

void main() {
    vec2 to_edge = min(uv, 1.0 - uv) * size;
    bool border = min(to_edge.x, to_edge.y) < max(0.02 * size.y, 1.5);
    vec3 shade = mix(vec3(1.0, 0.25, 0.2), vec3(0.15, 1.0, 0.5), clamp(2.0 * score - 1.0, 0.0, 1.0));
    color = vec4(shade, 1.0) * opacity * (border ? 1.0 : 0.15 + 0.2 * score);
}
