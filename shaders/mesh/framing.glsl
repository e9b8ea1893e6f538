// A face's crop follows its last mesh, which is steadier and better turned than its box.
#include "engine/crops/around_box.glsl"
#include "before.glsl"

mat3 place(Detection face) {
    int last = continued_by(face);
    if (last < 0) return around_box(face);
    vec4 crop = before[last].next_crop;
    float side = max(length(crop.zw), 1e-3);
    // A fast head would outrun its crop. A box's small moves are only noise.
    vec2 moved = box_centre(face.box) - box_centre(before[last].box);
    moved *= smoothstep(0.15, 0.25, length(moved) / side);
    return crop_around(crop.xy + moved, vec2(side), crop.zw / side);
}
