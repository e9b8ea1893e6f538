const int BLUR = 0, PIXELATE = 1, SOLID = 2;
const int TILE = 16, TILES_ACROSS = 128;
uniform int mode, cells;

ivec2 tile_corner(int face) { return TILE * ivec2(face % TILES_ACROSS, face / TILES_ACROSS); }
