// A guided filter (He, Sun and Tang): the matte around each texel, as a linear function of colour.
// Applied to the full picture's colours, it puts the outline where they change.
#include "state.glsl"

const float SOFTNESS = 0.001;  // colours that differ by less than its root are not told apart

uniform sampler2D state;
out vec4 color;

void main() {
    vec3 centre = texelFetch(state, ivec2(gl_FragCoord.xy), 0).rgb;
    vec4 mean = vec4(0.0);
    vec3 with_matte = vec3(0.0);
    mat3 spread = mat3(0.0);
    for (int y = -2; y <= 2; y++) {
        for (int x = -2; x <= 2; x++) {
            vec4 seen = textureLod(state, (gl_FragCoord.xy + 1.5 * vec2(x, y)) / SIDE, 0.0);
            seen = vec4(seen.rgb - centre, firm(seen.a));
            mean += seen;
            with_matte += seen.rgb * seen.a;
            spread += outerProduct(seen.rgb, seen.rgb);
        }
    }
    mean /= 25.0;
    spread = spread / 25.0 - outerProduct(mean.rgb, mean.rgb) + mat3(SOFTNESS);
    vec3 slope = inverse(spread) * (with_matte / 25.0 - mean.rgb * mean.a);
    color = vec4(slope, mean.a - dot(slope, mean.rgb + centre));
}
