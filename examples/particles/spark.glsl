struct Spark { vec2 position, velocity; float life, hue; };
layout(std430) readonly buffer Alive { uint count; uint spare[3]; Spark sparks[]; };
