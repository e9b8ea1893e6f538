// Paints over the room, with the blurred room or with a colour that may be transparent.
#include "state.glsl"
#include "person.glsl"

uniform sampler2D blurred, state;
uniform vec4 solid;
in vec2 uv;
out vec4 color;

// A pixel on the outline is part room. The person's colour nearby stands in for that part.
vec3 person_nearby() {
    vec4 sum = vec4(0.0);
    for (int corner = 0; corner < 4; corner++) {
        vec4 seen = textureLod(state, uv + (3.0 * vec2(corner & 1, corner >> 1) - 1.5) / SIDE, 0.0);
        sum += (pow(max(seen.a, 0.05), 4.0)) * vec4(seen.rgb, 1.0);
    }
    return sum.rgb / sum.a;
}

void main() {
#if BLURRED
    color = vec4(textureLod(blurred, uv, 0.0).rgb, 1.0);
#else
    color = solid;
#endif
#if OUTLINE
    vec4 pixel = texelFetch(picture, ivec2(gl_FragCoord.xy), 0);
    float person = person_in(pixel, uv);
    if (person == 1.0) discard;
    vec3 own = mix(person_nearby(), pixel.rgb, person);
    vec4 sum = person * pixel.a * vec4(own, 1.0) + (1.0 - person) * color;
    color = sum.a < 0.5 / 255.0 ? vec4(0.0) : vec4(sum.rgb / sum.a, sum.a);
#endif
}
