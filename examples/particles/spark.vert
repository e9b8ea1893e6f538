#include "engine/quad.glsl"
#include "spark.glsl"

out vec2 at;
out vec3 tint;

void main() {
    Spark spark = sparks[gl_InstanceID];
    at = 2.0 * quad_corner() - 1.0;
    tint = (0.6 + 0.4 * cos(6.283 * (spark.hue + vec3(0.0, 0.33, 0.67)))) * min(spark.life, 1.0);
    gl_Position = pixel_to_clip(spark.position + 5.0 * at);
}
