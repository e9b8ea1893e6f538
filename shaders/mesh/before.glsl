// The last frame's meshes, and which of them a detection continues.
#include "layout.glsl"

layout(std430) readonly buffer Before {
    uint count_before;
    uint before_spare[3];
    FaceMesh before[MOST_MESHES];
    vec4 points_before[];
};
uniform bool continues;  // false after a cut

int continued_by(Detection face) {
    int best = -1, count = continues ? int(count_before) : 0;
    float least = 0.6;
    for (int n = 0; n < count; n++) {
        float side = length(box_size(face.box)) + 1e-6, old = length(box_size(before[n].box)) + 1e-6;
        float change = distance(box_centre(face.box), box_centre(before[n].box)) / side + abs(log(side / old));
        bool another = face.id != 0 && before[n].id != 0 && face.id != before[n].id;
        if (change < least && !another) {
            least = change;
            best = n;
        }
    }
    return best;
}
