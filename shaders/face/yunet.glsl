// YuNet has an anchor for each cell of three grids, at strides 8, 16 and 32, row by row.
const int CLASS = 0, OBJECT = 3, BOX = 6, POINTS = 9;

// Which grid an anchor is on. `anchor` becomes its cell there.
int grid_of(inout uint anchor) {
    int grid = 0;
    for (uint cells = uint(input_size.x * input_size.y) / 64u; grid < 2 && anchor >= cells; cells /= 4u) {
        anchor -= cells;
        grid++;
    }
    return grid;
}

float anchor_score(uint anchor) {
    int grid = grid_of(anchor);
    return sqrt(output_value(CLASS + grid, anchor) * output_value(OBJECT + grid, anchor));
}

void decode(uint anchor, inout Detection found) {
    int grid = grid_of(anchor);
    uint columns = uint(input_size.x) >> 3 + grid;
    vec2 cell = vec2(anchor % columns, anchor / columns);
    float stride = float(8 << grid);
    vec2 centre = (cell + output_pair(BOX + grid, 4u * anchor)) * stride;
    vec2 size = exp(output_pair(BOX + grid, 4u * anchor + 2u)) * stride;
    found.box = vec4(centre - 0.5 * size, centre + 0.5 * size);
    for (uint n = 0u; n < 5u; n++)
        found.landmarks[n] = (cell + output_pair(POINTS + grid, 10u * anchor + 2u * n)) * stride;
    found.flags = HAS_LANDMARKS;
}
