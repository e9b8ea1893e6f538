// The matte at full size.
uniform sampler2D picture, fit;

// How much of this pixel is the person, in steps that 8 bits hold.
float person_in(vec4 pixel, vec2 at) {
    float share = dot(textureLod(fit, at, 0.0), vec4(pixel.rgb * pixel.a, 1.0));
    return round(255.0 * smoothstep(0.3, 0.85, share)) / 255.0;
}
