// The model's one output has a score for each 16 by 16 cell, row by row.
const int HEAT = 0;

float anchor_score(uint anchor) { return output_value(HEAT, anchor); }

void decode(uint anchor, inout Detection found) {
    uint columns = uint(input_size.x) / 16u;
    vec2 corner = 16.0 * vec2(anchor % columns, anchor / columns);
    found.box = vec4(corner, corner + 16.0);
}
