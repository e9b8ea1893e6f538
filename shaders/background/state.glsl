// The matte's state is a square of SIDE texels across the whole picture: its colours, and in
// alpha how likely each is to be a person.
const float SIDE = 256.0;
const int TILE = 8;    // texels to a tile
const int MARGIN = 4;  // how far around it a tile's edge fit looks

// Exactly 0 and 1 away from the outline.
float firm(float likelihood) {
    return smoothstep(0.2, 0.8, likelihood);
}
