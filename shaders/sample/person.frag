// A person, painted back to front from shaded ovals.
uniform float head, roll, turn, blink, smile, hair_length;
uniform vec3 skin, hair, shirt, iris;
in vec2 at;
out vec4 color;

// Roughly the distance to an ellipse's edge, negative inside.
float oval(vec2 p, vec2 radii) { return (length(p / radii) - 1.0) * min(radii.x, radii.y); }
float sharp(float edge) { return clamp(0.5 - edge * head, 0.0, 1.0); }
float soft(float edge, float blur) { return 1.0 - smoothstep(-blur, blur, edge); }
void paint(vec3 paint_color, float share) { color = mix(color, vec4(paint_color, 1.0), share); }
void darken(float share) { color.rgb *= 1.0 - share * vec3(0.85, 1.0, 1.05); }

void body() {
    vec2 p = vec2(abs(at.x), at.y);
    float torso = oval(vec2(p.x, min(p.y - 2.35, 0.0)), vec2(1.6, 1.15));
    paint(shirt * (1.05 - 0.16 * p.x * p.x - 0.1 * at.x - 0.07 * (p.y - 1.2)), sharp(torso));
    paint(shirt * 0.62, sharp(max(oval(p - vec2(0.0, 1.2), vec2(0.52, 0.48)), torso)));
    float neck = min(max(p.x - 0.34, abs(p.y - 0.95) - 0.35), oval(p - vec2(0.0, 1.25), vec2(0.41, 0.33)));
    paint(skin * mix(0.55, 0.9, smoothstep(0.95, 1.45, p.y + 0.6 * p.x * p.x)), sharp(neck));
}

void eyes(vec2 f) {
    vec2 e = vec2(abs(f.x) - 0.31, f.y + 0.12);
    darken(0.2 * soft(oval(e + vec2(0.02, 0.03), vec2(0.2, 0.12)), 0.09));
    float opening = oval(e, vec2(0.15, mix(0.078, 0.012, blink)));
    vec2 gaze = vec2(f.x - sign(f.x) * 0.31 - 0.25 * turn, e.y + 0.005);
    vec3 eye = mix(vec3(0.94, 0.92, 0.9), iris, sharp(length(gaze) - 0.068));
    eye = mix(eye, vec3(0.03), sharp(length(gaze) - 0.034));
    eye = mix(eye, vec3(1.0), sharp(length(gaze + 0.024) - 0.015));
    paint(vec3(0.1, 0.06, 0.05), sharp(oval(e + vec2(-0.005, 0.014), vec2(0.165, mix(0.085, 0.016, blink)))));
    paint(eye, sharp(opening));
    vec2 brow = e + vec2(-0.01, 0.2 + 0.02 * smile - 1.2 * (e.x - 0.02) * (e.x - 0.02));
    paint(hair * 0.75, soft(oval(brow, vec2(0.19, 0.032)), 0.012));
}

void nose_and_mouth(vec2 f) {
    vec2 n = vec2(abs(f.x - 0.25 * turn), f.y);
    darken(0.13 * soft(oval(n - vec2(0.11, 0.12), vec2(0.04, 0.2)), 0.06));
    darken(0.25 * soft(oval(n - vec2(0.0, 0.31), vec2(0.15, 0.045)), 0.04));
    color.rgb += 0.07 * soft(oval(n - vec2(0.0, 0.19), vec2(0.05, 0.1)), 0.06);
    darken(0.55 * soft(oval(n - vec2(0.075, 0.295), vec2(0.035, 0.02)), 0.014));
    vec2 m = vec2(f.x, f.y - 0.58 + (0.4 + 0.8 * smile) * f.x * f.x);
    darken(0.13 * soft(oval(m - vec2(0.0, 0.14), vec2(0.16, 0.04)), 0.05));
    paint(skin * vec3(0.85, 0.5, 0.54), soft(oval(m, vec2(0.26 + 0.03 * smile, 0.07 + 0.025 * smile)), 0.012));
    float gap = oval(m + vec2(0.0, 0.008), vec2(0.23 + 0.02 * smile, 0.01 + 0.035 * smile));
    paint(mix(vec3(0.25, 0.07, 0.08), vec3(0.96, 0.94, 0.9), soft(gap + 0.014, 0.006)), sharp(gap));
}

void main() {
    color = vec4(0.0);
    // The head rolls about the neck.
    vec2 p = mat2(cos(roll), -sin(roll), sin(roll), cos(roll)) * (at - vec2(0.0, 0.9)) + vec2(0.0, 0.9);
    vec3 locks = hair * (1.0 - 0.22 * p.x - 0.15 * p.y + 0.05 * sin(26.0 * p.x / (1.7 + p.y)));
    paint(locks * 0.8, sharp(oval(p - vec2(0.0, hair_length - 0.33), vec2(0.87 + 0.22 * hair_length, 0.88 + hair_length))));
    body();
    if (at.y > 1.15) return;

    paint(skin * 0.8, sharp(oval(vec2(abs(p.x + 0.3 * turn) - 0.75, p.y - 0.02), vec2(0.11, 0.19))));
    vec2 radii = vec2(0.76 - 0.13 * smoothstep(0.0, 1.0, p.y), 1.0);
    float face = oval(p, radii);
    vec2 round_face = p / radii;
    float facing = sqrt(max(1.0 - dot(round_face, round_face), 0.0));
    paint(skin * (0.7 + 0.32 * facing - 0.09 * round_face.x - 0.03 * round_face.y), sharp(face));
    if (face < 0.0) {
        vec2 f = vec2(p.x - turn * facing, p.y);
        paint(skin * vec3(1.0, 0.68, 0.66), 0.3 * soft(length(vec2(abs(f.x) - 0.42, f.y - 0.25)) - 0.12, 0.14));
        eyes(f);
        nose_and_mouth(f);
    }
    float hairline = p.y + 0.72 - 0.75 * pow(abs(p.x - 0.2 - turn), 2.0) * (p.x > 0.2 + turn ? 2.2 : 0.85);
    darken(0.2 * soft(hairline - 0.03, 0.08) * sharp(face));
    paint(locks, sharp(max(oval(p + vec2(0.0, 0.33), vec2(0.86, 0.87)), 0.6 * hairline)));
}
