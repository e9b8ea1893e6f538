// YuNet has four outputs for each grid.
#include "grids.glsl"
const int CLASS = 0, OBJECT = 3, BOX = 6, POINTS = 9;

float anchor_score(uint anchor) {
    int grid = grid_of(anchor);
    return sqrt(output_value(CLASS + grid, anchor) * output_value(OBJECT + grid, anchor));
}

void decode(uint anchor, inout Detection found) {
    int grid = grid_of(anchor);
    decode_cell(place_of(anchor, grid), grid, BOX + grid, 4u * anchor, POINTS + grid, 10u * anchor, found);
}
