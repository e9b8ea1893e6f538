// One quad. `transform` takes the unit square to pixels.
#include "engine/quad.glsl"

uniform mat3 transform;
uniform vec4 region = vec4(0.0, 0.0, 1.0, 1.0);  // the texture coordinates of two corners
out vec2 uv;

void main() {
    uv = mix(region.xy, region.zw, quad_corner());
    gl_Position = pixel_to_clip((transform * vec3(quad_corner(), 1.0)).xy);
}
