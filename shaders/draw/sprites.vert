// A quad for each sprite, in the order that they were given.
#include "engine/quad.glsl"

// Three for each: two rows that take the unit square to pixels, RGBA, opacity, a texture's slot.
layout(std430) readonly buffer Sprites { vec4 numbers[]; };

out vec2 uv;
flat out vec4 tint;
flat out int slot;

void main() {
    vec4 a = numbers[3 * gl_InstanceID];
    vec4 b = numbers[3 * gl_InstanceID + 1];
    vec4 c = numbers[3 * gl_InstanceID + 2];
    vec3 corner = vec3(quad_corner(), 1.0);
    uv = corner.xy;
    tint = vec4(b.zw, c.x, 1.0) * (c.y * c.z);
    slot = int(c.w);
    gl_Position = pixel_to_clip(vec2(dot(a.xyz, corner), dot(vec3(a.w, b.xy), corner)));
}
