// A quad for each face that is not spared.
#include "engine/quad.glsl"
#include "mask_box.glsl"
#include "mask_atlas.glsl"

const float FEATHER = 0.06;  // the soft rim, which lies outside the opaque mask
uniform int spared_count;
uniform vec4 spare_region;
layout(std430) readonly buffer Spared { int unused; int spared_rows[]; };
layout(std430) readonly buffer Order { uint order[]; };
out vec2 at;  // the mask runs from -1 to 1
flat out vec3 tile_and_rim;

bool is_spared(Detection face, int row) {
    if (all(greaterThanEqual(face.cover.xy, spare_region.xy)) && all(lessThanEqual(face.cover.zw, spare_region.zw)))
        return true;
    for (int n = 0; n < spared_count; n++) if (spared_rows[n] == row) return true;
    return false;
}

void main() {
    int index = mode == SOLID ? gl_InstanceID : int(order[gl_InstanceID]);
    Detection face = detections[index];
    vec4 box = mask_box(face);
    float rim = mode == BLUR ? FEATHER : 0.0;
    at = (2.0 * quad_corner() - 1.0) * (1.0 + rim);
    tile_and_rim = vec3(tile_corner(index), rim);
    gl_Position = pixel_to_clip(box_centre(box) + 0.5 * at * box_size(box));
    if (is_spared(face, index)) gl_Position = vec4(2.0, 2.0, 0.0, 1.0);
    if (overflowed != 0u && uint(gl_InstanceID) + 1u == detection_count) {  // some faces are not in the list, so hide all
        at = vec2(0.0);
        gl_Position = pixel_to_clip(quad_corner() * resolution);
    }
}
