const int HASH = 10, PERCENT = 11, SPACE = 12, GLYPHS = 13;
uniform sampler2D glyphs;
uniform vec2 cell;
in vec2 at;
flat in ivec4 numbers;
flat in float text_length;
out vec4 color;

int digit(int number, int from_right) {
    for (; from_right > 0; from_right--) number /= 10;
    return number % 10;
}

int glyph_at(int place) {
    if (numbers.y > 0) {
        if (place >= 0 && place <= numbers.y) return place == 0 ? HASH : digit(numbers.x, numbers.y - place);
        place -= numbers.y + 2;
    }
    if (place < 0 || place > numbers.w || numbers.w == 0) return SPACE;
    return place == numbers.w ? PERCENT : digit(numbers.z, numbers.w - 1 - place);
}

void main() {
    vec2 scale = vec2(1.0 / float(GLYPHS), 1.0);
    vec2 uv = vec2(float(glyph_at(int(floor(at.x)))) + fract(at.x), at.y) * scale;
    float ink = textureGrad(glyphs, uv, dFdx(at) * scale, dFdy(at) * scale).r;
    vec3 hue = 0.78 + 0.22 * cos(6.2832 * (0.382 * float(numbers.x % 1000) + vec3(0.0, 0.33, 0.67)));
    vec2 from_spine = (at - vec2(clamp(at.x, 0.1, text_length - 0.1), 0.5)) * cell;
    color = vec4(mix(hue, vec3(0.08, 0.07, 0.16), ink), clamp(0.5 * cell.y - length(from_spine), 0.0, 1.0));
}
