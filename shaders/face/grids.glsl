// An anchor for each cell of three grids, at strides 8, 16 and 32, row by row.

// Which grid an anchor is on. `anchor` becomes its cell there.
int grid_of(inout uint anchor) {
    int grid = 0;
    for (uint cells = uint(input_size.x * input_size.y) / 64u; grid < 2 && anchor >= cells; cells /= 4u) {
        anchor -= cells;
        grid++;
    }
    return grid;
}

// A cell's column and row.
vec2 place_of(uint cell, int grid) {
    uint columns = uint(input_size.x) >> 3 + grid;
    return vec2(cell % columns, cell / columns);
}

// From the box's centre and log size, and five points. All are in strides, and start at `origin`.
void decode_cell(vec2 origin, int grid, int boxes, uint box, int points, uint point, inout Detection found) {
    float stride = float(8 << grid);
    vec2 centre = (origin + output_pair(boxes, box)) * stride;
    vec2 size = exp(output_pair(boxes, box + 2u)) * stride;
    found.box = vec4(centre - 0.5 * size, centre + 0.5 * size);
    for (uint n = 0u; n < 5u; n++) found.landmarks[n] = (origin + output_pair(points, point + 2u * n)) * stride;
    found.flags = HAS_LANDMARKS;
}
