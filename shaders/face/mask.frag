#include "mask_atlas.glsl"

uniform sampler2D atlas;
uniform vec3 solid;
uniform bool oval;
in vec2 at;
flat in vec3 tile_and_rim;
out vec4 color;

void main() {
    float beyond = (oval ? length(at) : max(abs(at.x), abs(at.y))) - 1.0, rim = tile_and_rim.z;
    if (beyond > rim) discard;
    vec2 place = clamp(0.5 + 0.5 * at, 0.0, 1.0);
    vec2 texel = mode == BLUR ? place * float(TILE - 1) : floor(place * float(cells));
    vec3 kept = textureLod(atlas, (tile_and_rim.xy + texel + 0.5) / float(TILE * TILES_ACROSS), 0.0).rgb;
    color = vec4(mode == SOLID ? solid : kept, beyond <= 0.0 ? 1.0 : 1.0 - smoothstep(0.0, rim, beyond));
}
