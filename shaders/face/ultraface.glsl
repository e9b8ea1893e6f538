// UltraFace decodes its boxes in the graph: corners from 0 to 1, and a background and a face score.
const int SCORES = 0, BOXES = 1;

float anchor_score(uint anchor) { return output_value(SCORES, 2u * anchor + 1u); }

void decode(uint anchor, inout Detection found) {
    found.box = vec4(output_pair(BOXES, 4u * anchor), output_pair(BOXES, 4u * anchor + 2u));
    found.box *= vec4(input_size, input_size);
}
