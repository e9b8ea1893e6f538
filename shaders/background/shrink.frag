// The picture at the state's size, over black. Each tap is the mean of up to four pixels.
uniform sampler2D picture;
uniform vec2 resolution;
const ivec2 taps = ivec2(ACROSS, DOWN);
in vec2 uv;
out vec4 color;

void main() {
    vec3 sum = vec3(0.0);
    for (int y = 0; y < taps.y; y++) {
        for (int x = 0; x < taps.x; x++) {
            vec2 offset = (vec2(x, y) + 0.5) / vec2(taps) - 0.5;
            vec4 seen = textureLod(picture, uv + offset / resolution, 0.0);
            sum += seen.rgb * seen.a;
        }
    }
    color = vec4(sum / float(taps.x * taps.y), 1.0);
}
