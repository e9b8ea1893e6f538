// The sample's backdrop: a dusk-coloured stage with soft lights. It is drawn once.
uniform vec2 resolution;
out vec4 color;

float hash(float n) { return fract(sin(n * 127.1) * 43758.5453); }

void main() {
    vec2 at = gl_FragCoord.xy / resolution.y;
    float width = resolution.x / resolution.y;
    vec3 light = mix(vec3(0.07, 0.09, 0.22), vec3(0.36, 0.17, 0.38), smoothstep(0.0, 0.8, at.y));
    light += vec3(0.62, 0.28, 0.12) * exp(-2.6 * length((at - vec2(0.5 * width, 1.05)) * vec2(0.6, 1.3)));
    for (float n = 1.0; n <= 26.0; n++) {
        vec2 centre = vec2(hash(n) * width, 0.75 * hash(n + 40.0));
        float radius = 0.015 + 0.05 * hash(n + 80.0) * hash(n + 7.0);
        vec3 hue = mix(vec3(1.0, 0.65, 0.3), vec3(0.35, 0.6, 1.0), step(0.55, hash(n + 120.0)));
        light += 0.13 * hue * (1.0 - smoothstep(0.8 * radius, radius, distance(at, centre)));
    }
    // A string of lamps.
    float sag = 0.05 + 0.09 * abs(sin(3.14159 * 2.0 * at.x / width));
    light *= 1.0 - 0.5 * (1.0 - smoothstep(0.0008, 0.0025, abs(at.y - sag)));
    for (float n = 0.5; n < 16.0; n++) {
        float x = n / 16.0;
        float away = distance(at, vec2(x * width, 0.062 + 0.09 * abs(sin(3.14159 * 2.0 * x))));
        light += vec3(1.0, 0.8, 0.45) * (1.0 - smoothstep(0.007, 0.01, away) + 0.35 * exp(-45.0 * away));
    }
    color = vec4(light + (hash(dot(at, vec2(91.7, 313.3))) - 0.5) / 255.0, 1.0);
}
