// Shared memory, and what convolve.glsl multiplies with.
shared vec4 scratch[{{ shared_quads }}];
vec4 shared_quad(int i) { return scratch[i]; }
void share(int i, vec4 quad) { scratch[i] = quad; }

// A matrix has a column for each lane of an input quad.
mat4 shared_matrix(int first, int step) {
    return mat4(shared_quad(first), shared_quad(first + step), shared_quad(first + 2 * step), shared_quad(first + 3 * step));
}
void add_product(inout vec4 sum, mat4 matrix, vec4 value, int channels) {
    sum = fma(matrix[0], value.xxxx, sum);
    if (channels > 1) sum = fma(matrix[1], value.yyyy, sum);
    if (channels > 2) sum = fma(matrix[2], value.zzzz, sum);
    if (channels > 3) sum = fma(matrix[3], value.wwww, sum);
}
{% if half %}

// In half precision, each float's bits hold two neighbouring input channels, or their weights.
#define PAIR(bits) unpackFloat2x16(floatBitsToUint(bits))
struct Halves { f16vec2 x, y, z, w; };
Halves no_halves() { return Halves(PAIR(0.0), PAIR(0.0), PAIR(0.0), PAIR(0.0)); }
vec4 in_halves(vec4 a, vec4 b) {
    return uintBitsToFloat(uvec4(packHalf2x16(a.xy), packHalf2x16(a.zw), packHalf2x16(b.xy), packHalf2x16(b.zw)));
}
void add_product(inout Halves sum, mat4 matrix, vec4 value) {
    {% for lane in range(4) %}{% for output in "xyzw" %}
    sum.{{ output }} = PAIR(matrix[{{ lane }}].{{ output }}) * PAIR(value[{{ lane }}]) + sum.{{ output }};
    {% endfor %}{% endfor %}
}
vec4 total_of(Halves sum) {
    vec2 x = vec2(sum.x), y = vec2(sum.y), z = vec2(sum.z), w = vec2(sum.w);
    return vec4(x.x, y.x, z.x, w.x) + vec4(x.y, y.y, z.y, w.y);
}
{% endif %}
