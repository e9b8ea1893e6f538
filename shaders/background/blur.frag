// One direction of a Gaussian blur whose deviation is two texels. The second divides by the weight.
uniform sampler2D weighted;
uniform bool second;
out vec4 color;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy), last = textureSize(weighted, 0) - 1;
    vec4 sum = vec4(0.0);
    for (int n = -5; n <= 5; n++) {
        ivec2 other = clamp(at + (second ? ivec2(0, n) : ivec2(n, 0)), ivec2(0), last);
        sum += exp(-float(n * n) / 8.0) * texelFetch(weighted, other, 0);
    }
    color = second ? sum / sum.a : sum;
}
