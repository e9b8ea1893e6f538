// A texture, only where masks have painted on the noise.
uniform sampler2D filling, probe, unpainted;
in vec2 uv;
out vec4 color;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    if (texelFetch(probe, at, 0) == texelFetch(unpainted, at, 0)) discard;
    color = textureLod(filling, uv, 0.0);
}
