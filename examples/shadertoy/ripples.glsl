// Rings in the picture. Drag to move their centre. Paste any shader's Image tab over this.
void mainImage(out vec4 fragColor, in vec2 fragCoord) {
    vec2 centre = iMouse.xy == vec2(0.0) ? 0.5 * iResolution.xy : iMouse.xy;
    vec2 away = fragCoord - centre;
    vec2 push = 6.0 * sin(0.08 * length(away) - 5.0 * iTime) * away / (1.0 + length(away));
    fragColor = texture(iChannel0, (fragCoord + push) / iResolution.xy);
}
