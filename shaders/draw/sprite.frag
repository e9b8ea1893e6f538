// A texture with premultiplied alpha.
uniform sampler2D sprite;
uniform vec3 tint = vec3(1.0);
uniform float opacity = 1.0;
in vec2 uv;
out vec4 color;

void main() {
    color = texture(sprite, uv) * vec4(tint, 1.0) * opacity;
}
