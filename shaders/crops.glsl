// The faces that a network runs on, largest first. A crop's number is its row in the outputs.

struct Crop {
    mat3 to_picture;  // from 0..1 across the crop to the picture's pixels
    int face;         // its index in `detections`
};

#ifndef OWN_CROPS_BLOCK
layout(std430) readonly buffer Crops { uint crop_count; uint crops_spare[3]; Crop crops[]; };

// The crop of a detection, or -1 if it has none.
int crop_of(int face) {
    for (int n = 0; n < int(crop_count); n++) if (crops[n].face == face) return n;
    return -1;
}
#endif

// A crop whose top edge runs along the unit vector `across`.
mat3 crop_around(vec2 centre, vec2 size, vec2 across) {
    vec2 right = size.x * across, down = size.y * vec2(-across.y, across.x);
    return mat3(vec3(right, 0.0), vec3(down, 0.0), vec3(centre - 0.5 * (right + down), 1.0));
}
