// UltraFace decodes its boxes in the graph: corners from 0 to 1, and a background and a face score.
const int SCORES = 0, BOXES = 1;

float anchor_score(uint anchor) { return output_value(SCORES, 2u * anchor + 1u); }

void decode(uint anchor, inout Detection found) {
    for (int n = 0; n < 4; n++) found.box[n] = output_value(BOXES, 4u * anchor + uint(n));
    found.box *= vec4(input_size, input_size);
}
