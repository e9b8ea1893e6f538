// A texture as it is, smoothed where it is shrunk.
uniform sampler2D image;
uniform bool opaque;
in vec2 uv;
out vec4 color;

void main() {
    if (SHRUNK == 1) {  // not a uniform: llvmpipe would run both branches
        vec2 reach = 0.25 * fwidth(uv), across = vec2(reach.x, -reach.y);
        color = 0.25 * (textureLod(image, uv + reach, 0.0) + textureLod(image, uv - reach, 0.0)
                      + textureLod(image, uv + across, 0.0) + textureLod(image, uv - across, 0.0));
    } else {
        color = textureLod(image, uv, 0.0);
    }
    if (opaque) color = vec4(color.rgb * color.a, 1.0);
}
