// Unsigned division by a constant is cheaper than signed.
#define DIV(i, n) int(uint(i) / uint(n))
#define MOD(i, n) int(uint(i) % uint(n))

// NVIDIA's compiler refuses some indices into a buffer that it finds, late, to be constant.
#define HIDDEN_ZERO int(gl_WorkGroupID.z)

// A place is x, y, quad of channels, batch. `size` gives the first three.
ivec4 place_of(int i, ivec3 size) {
    int row = DIV(i, size.x), plane = DIV(row, size.y);
    return ivec4(MOD(i, size.x), MOD(row, size.y), MOD(plane, size.z), DIV(plane, size.z));
}
int index_of(ivec4 at, ivec3 size) {
    return ((at.w * size.z + at.z) * size.y + at.y) * size.x + at.x;
}
float lane_of(vec4 quad, int n) { return quad[n & 3]; }
bool within(ivec2 pixel, ivec2 size) { return all(lessThan(uvec2(pixel), uvec2(size))); }
// A quad, with `other` in the lanes past the last channel.
vec4 only_channels(vec4 value, int quad, int channels, vec4 other) {
    return mix(other, value, lessThan(4 * quad + ivec4(0, 1, 2, 3), ivec4(channels)));
}
// What leaves a sum, a maximum or a minimum as it is.
#define Add_NOTHING vec4(0.0)
#define Max_NOTHING vec4(uintBitsToFloat(0xff800000u))
#define Min_NOTHING vec4(uintBitsToFloat(0x7f800000u))

// ONNX's pointwise operators, under their own names.
vec4 Identity(vec4 x) { return x; }
vec4 Add(vec4 a, vec4 b) { return a + b; }
vec4 Sub(vec4 a, vec4 b) { return a - b; }
vec4 Mul(vec4 a, vec4 b) { return a * b; }
vec4 Div(vec4 a, vec4 b) { return a / b; }
vec4 Min(vec4 a, vec4 b) { return min(a, b); }
vec4 Max(vec4 a, vec4 b) { return max(a, b); }
vec4 Mix(vec4 a, vec4 b, vec4 share) { return a + (b - a) * share; }
vec4 Neg(vec4 x) { return -x; }
vec4 Abs(vec4 x) { return abs(x); }
vec4 Exp(vec4 x) { return exp(x); }
vec4 Log(vec4 x) { return log(x); }
vec4 Sqrt(vec4 x) { return sqrt(x); }
vec4 Floor(vec4 x) { return floor(x); }
vec4 Ceil(vec4 x) { return ceil(x); }
vec4 Reciprocal(vec4 x) { return 1.0 / x; }
vec4 Square(vec4 x) { return x * x; }
vec4 InverseSqrt(vec4 x) { return inversesqrt(x); }
vec4 Round(vec4 x) { return roundEven(x); }
vec4 Truncate(vec4 x) { return trunc(x); }
vec4 Sign(vec4 x) { return sign(x); }
vec4 Sin(vec4 x) { return sin(x); }
vec4 Cos(vec4 x) { return cos(x); }
vec4 Tan(vec4 x) { return tan(x); }
vec4 Atan(vec4 x) { return atan(x); }
// True is 1 and false is 0.
vec4 Truth(vec4 x) { return vec4(notEqual(x, vec4(0.0))); }
vec4 Equal(vec4 a, vec4 b) { return vec4(equal(a, b)); }
vec4 Less(vec4 a, vec4 b) { return vec4(lessThan(a, b)); }
vec4 Greater(vec4 a, vec4 b) { return vec4(greaterThan(a, b)); }
vec4 LessOrEqual(vec4 a, vec4 b) { return vec4(lessThanEqual(a, b)); }
vec4 GreaterOrEqual(vec4 a, vec4 b) { return vec4(greaterThanEqual(a, b)); }
vec4 And(vec4 a, vec4 b) { return min(a, b); }
vec4 Or(vec4 a, vec4 b) { return max(a, b); }
vec4 Xor(vec4 a, vec4 b) { return abs(a - b); }
vec4 Not(vec4 x) { return 1.0 - x; }
vec4 Where(vec4 chosen, vec4 a, vec4 b) { return mix(b, a, notEqual(chosen, vec4(0.0))); }
// GLSL leaves pow undefined for a negative base, and for 0 to the power 0.
vec4 Pow(vec4 x, vec4 y) {
    vec4 power = pow(abs(x), y) * mix(vec4(1.0), sign(x), equal(mod(y, 2.0), vec4(1.0)));
    return mix(power, vec4(1.0), equal(y, vec4(0.0)));
}
vec4 Relu(vec4 x) { return max(x, 0.0); }
vec4 PRelu(vec4 x, vec4 slope) { return max(x, 0.0) + slope * min(x, 0.0); }
vec4 LeakyRelu(vec4 x, vec4 slope) { return PRelu(x, slope); }
vec4 Elu(vec4 x, vec4 alpha) { return max(x, 0.0) + alpha * (exp(min(x, 0.0)) - 1.0); }
vec4 Celu(vec4 x, vec4 alpha) { return max(x, 0.0) + min(alpha * (exp(x / alpha) - 1.0), 0.0); }
vec4 ThresholdedRelu(vec4 x, vec4 alpha) { return Where(Greater(x, alpha), x, vec4(0.0)); }
vec4 Selu(vec4 x, vec4 alpha, vec4 gamma) { return gamma * Elu(x, alpha); }
vec4 Sigmoid(vec4 x) { return 1.0 / (1.0 + exp(min(-x, 80.0))); }
vec4 Tanh(vec4 x) { return tanh(clamp(x, -15.0, 15.0)); }  // some drivers overflow beyond
vec4 HardSigmoid(vec4 x, vec4 alpha, vec4 beta) { return clamp(alpha * x + beta, 0.0, 1.0); }
vec4 HardSwish(vec4 x) { return x * clamp(x / 6.0 + 0.5, 0.0, 1.0); }
vec4 Gate(vec4 x) { return x * Sigmoid(x); }
vec4 HardGate(vec4 x, vec4 alpha, vec4 beta) { return x * HardSigmoid(x, alpha, beta); }
vec4 Swish(vec4 x, vec4 alpha) { return x * Sigmoid(alpha * x); }
vec4 Softplus(vec4 x) { return max(x, 0.0) + log(1.0 + exp(-abs(x))); }
vec4 Softsign(vec4 x) { return x / (1.0 + abs(x)); }
vec4 Mish(vec4 x) { return x * Tanh(Softplus(x)); }
// Abramowitz and Stegun's formula 7.1.26.
vec4 Erf(vec4 x) {
    vec4 t = 1.0 / (1.0 + 0.3275911 * abs(x));
    vec4 series = (((1.061405429 * t - 1.453152027) * t + 1.421413741) * t - 0.284496736) * t;
    return sign(x) * (1.0 - (series + 0.254829592) * t * exp(-x * x));
}
vec4 Gelu(vec4 x) { return 0.5 * x * (1.0 + Erf(x * 0.70710678)); }
vec4 GeluTanh(vec4 x) { return 0.5 * x * (1.0 + Tanh(0.79788456 * (x + 0.044715 * x * x * x))); }
