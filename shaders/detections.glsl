// Detections as every node sees them. Positions are pixels from the top left of the picture.

const uint HAS_LANDMARKS = 1u;
const uint WEAK = 2u;       // under the threshold; only a tracker sees these
const uint BRIDGED = 4u;    // not seen in this frame, but placed by a tracker
const uint CERTAIN = 8u;    // the tracker is sure that the id has stayed with one person

struct Detection {
    vec4 box;           // x1, y1, x2, y2
    vec4 cover;         // all that the face may take up: the box, grown by any doubt
    vec2 landmarks[5];  // eye, eye, nose, mouth corner, mouth corner; picture-left first
    float score;
    int id;             // 0 without a tracker
    uint flags;
    uint order;         // breaks ties between equal scores
    uvec2 unused;
};

vec2 box_centre(vec4 box) { return 0.5 * (box.xy + box.zw); }
vec2 box_size(vec4 box) { return box.zw - box.xy; }

// The line from one eye to the other, as a unit vector.
vec2 eye_line(Detection face) {
    vec2 line = face.landmarks[1] - face.landmarks[0];
    return (face.flags & HAS_LANDMARKS) != 0u && length(line) > 0.0 ? normalize(line) : vec2(1, 0);
}

#ifndef OWN_DETECTIONS_BLOCK
layout(std430) readonly buffer Detections {
    uint detection_count;
    uint count_with_weak;
    uint overflowed;  // there were more than fit, so some are missing
    uint spare;
    Detection detections[];
};
#endif
