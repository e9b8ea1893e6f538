// The built-in models have an output for each grid. A cell holds a logit, a box and five points.
#include "grids.glsl"
const uint VALUES = 16u;

float anchor_score(uint anchor) {
    int grid = grid_of(anchor);
    return 1.0 / (1.0 + exp(-output_value(grid, VALUES * anchor)));
}

void decode(uint anchor, inout Detection found) {
    int grid = grid_of(anchor);
    decode_cell(place_of(anchor, grid) + 0.5, grid, grid, VALUES * anchor + 1u, grid, VALUES * anchor + 5u, found);
}
