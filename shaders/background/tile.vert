// The tiles of one kind: all room, on the outline, or all person. Only the outline is costly.
#include "engine/quad.glsl"
#include "state.glsl"

uniform sampler2D tiles;
uniform int kind;
uniform float grow;  // in the state's texels
out vec2 uv;

void main() {
    int across = int(SIDE) / TILE, number = gl_VertexID / 6;
    ivec2 tile = ivec2(number % across, number / across);
    vec2 range = texelFetch(tiles, tile, 0).rg, corner = quad_corner();
    int own = range.y == 0.0 ? 0 : range.x < 1.0 ? 1 : 2;
    uv = ((vec2(tile) + corner) * float(TILE) + grow * (2.0 * corner - 1.0)) / SIDE;
    gl_Position = vec4(own == kind ? 2.0 * uv - 1.0 : vec2(-2.0), 0.0, 1.0);
}
