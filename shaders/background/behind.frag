// A texture that fills the picture, over a colour.
uniform sampler2D scenery;
uniform vec2 shown;  // the share of its width and height that fits
uniform float level;  // a whole number, so that one mipmap is read and not two
uniform vec3 solid;
in vec2 uv;
out vec4 color;

void main() {
    vec4 seen = textureLod(scenery, 0.5 + (uv - 0.5) * shown, level);
    color = vec4(seen.rgb + (1.0 - seen.a) * solid, 1.0);
}
