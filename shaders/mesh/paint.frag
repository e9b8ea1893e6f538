// A texture or a wireframe on a mesh.
uniform sampler2D paint;
uniform vec4 tint;  // premultiplied
uniform float line_width;
uniform bool openings;
in vec2 uv;
in vec3 barycentric;
flat in float skin;
out vec4 color;

void main() {
#if WIREFRAME
    vec3 along_x = dFdx(barycentric), along_y = dFdy(barycentric);
    vec3 pixels = barycentric * inversesqrt(along_x * along_x + along_y * along_y + 1e-12);
    float nearest = min(pixels.x, min(pixels.y, pixels.z));
    color = tint * clamp(0.5 * line_width + 0.5 - nearest, 0.0, min(line_width, 1.0));
#else
    color = tint * texture(paint, uv);
#endif
    color *= openings ? 1.0 : skin;
}
