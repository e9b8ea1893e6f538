// A texture on a target of its size, in any format.
uniform sampler2D image;
uniform bool upside_down;
out vec4 color;

void main() {
    ivec2 at = ivec2(gl_FragCoord.xy);
    color = texelFetch(image, upside_down ? ivec2(at.x, textureSize(image, 0).y - 1 - at.y) : at, 0);
}
