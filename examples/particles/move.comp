// A thread moves a spark, or makes a new one, and appends it if it is still alive.
#include "spark.glsl"
layout(local_size_x = 64) in;

layout(std430) buffer Next { uint next_count; uint next_spare[3]; Spark next[]; };
uniform float dt, time, gravity;
uniform uint births;
uniform vec2 spout;

float random(float salt) { return fract(sin(float(gl_GlobalInvocationID.x) * 0.37 + time * 7.1 + salt) * 43758.5); }

void main() {
    uint n = gl_GlobalInvocationID.x;
    if (n >= min(count + births, uint(next.length()))) return;
    Spark spark = Spark(spout, vec2(500.0 * random(1.0) - 250.0, -600.0 - 350.0 * random(2.0)), 2.2, time * 0.2);
    if (n < count) spark = sparks[n];
    spark.velocity.y += gravity * dt;
    spark.position += spark.velocity * dt;
    spark.life -= dt;
    if (spark.life > 0.0) next[atomicAdd(next_count, 1u)] = spark;
}
