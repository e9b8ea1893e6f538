#include "around_box.glsl"

mat3 place(Detection face) { return around_box(face); }
