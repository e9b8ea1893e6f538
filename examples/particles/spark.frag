in vec2 at;
in vec3 tint;
out vec4 color;

void main() {
    color = vec4(tint, max(1.0 - length(at), 0.0));
}
