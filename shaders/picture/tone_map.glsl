// High dynamic range (ITU-R BT.2100) to an ordinary BT.709 picture.

const float REFERENCE_WHITE = 203.0;  // nits, from BT.2408
const float PEAK = 1000.0;

vec3 pq_to_nits(vec3 signal) {
    vec3 root = pow(signal, vec3(1.0 / 78.84375));
    vec3 ratio = max(root - 0.8359375, 0.0) / (18.8515625 - 18.6875 * root);
    return 10000.0 * pow(ratio, vec3(1.0 / 0.1593017578125));
}

vec3 hlg_to_nits(vec3 signal) {
    vec3 bright = (exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12.0;
    vec3 scene = mix(signal * signal / 3.0, bright, step(0.5, signal));
    return PEAK * scene * pow(max(dot(scene, vec3(0.2627, 0.6780, 0.0593)), 1e-6), 0.2);
}

vec3 tone_map(vec3 nits) {
    const mat3 TO_709 = mat3(1.6605, -0.1246, -0.0182, -0.5876, 1.1329, -0.1006,
                             -0.0728, -0.0083, 1.1187);
    vec3 light = max(TO_709 * nits / REFERENCE_WHITE, 0.0);
    // Mid-tones stay as they are. Highlights roll off by their largest channel, which keeps hue.
    const float KNEE = 0.5, TOP = (PEAK / REFERENCE_WHITE - KNEE) / (1.0 - KNEE);
    float level = max(light.r, max(light.g, light.b));
    if (level > KNEE) {
        float over = (level - KNEE) / (1.0 - KNEE);
        float rolled = min(over * (1.0 + over / (TOP * TOP)) / (1.0 + over), 1.0);
        light *= (KNEE + (1.0 - KNEE) * rolled) / level;
    }
    return pow(light, vec3(1.0 / 2.2));
}
