#include "engine/detections.glsl"

uniform float scale, padding;

// What a face's mask fills. It is built on the cover, so smoothing and doubt only ever enlarge it.
vec4 mask_box(Detection face) {
    vec2 reach = 0.5 * scale * box_size(face.cover) + padding;
    return vec4(box_centre(face.cover) - reach, box_centre(face.cover) + reach);
}
