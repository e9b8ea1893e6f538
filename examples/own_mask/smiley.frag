in vec2 at;
out vec4 color;

void main() {
    if (length(at) > 1.0) discard;
    bool eye = distance(vec2(abs(at.x), at.y), vec2(0.33, -0.25)) < 0.12;
    bool mouth = at.y > 0.2 && abs(length(at) - 0.58) < 0.05;
    color = eye || mouth ? vec4(0.15, 0.1, 0.05, 1.0) : vec4(1.0, 0.82, 0.2, 1.0);
}
