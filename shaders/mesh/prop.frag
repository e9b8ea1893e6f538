// A glTF material under one lamp, and a sky that is brighter than the ground.
uniform sampler2D base_texture;
uniform vec4 base_color;
uniform vec3 emission, light;
uniform float metallic, roughness, cutoff, ambient;
uniform bool blended;
in vec2 uv;
in vec3 normal;
in vec4 vertex_color;
out vec4 color;

vec3 unit(vec3 v) { return v * inversesqrt(dot(v, v) + 1e-12); }

void main() {
    vec4 texel = textureGrad(base_texture, fract(uv), dFdx(uv), dFdy(uv));
    vec4 base = base_color * vertex_color * vec4(pow(texel.rgb + 1e-6, vec3(2.2)), texel.a);
    if (base.a < cutoff) discard;
    vec3 facing = unit(normal.z < 0.0 ? -normal : normal), lamp = unit(light);
    float direct = max(dot(facing, lamp), 0.0), sky = ambient * (1.0 + 0.5 * facing.y);
    float sharpness = 2.0 / pow(clamp(roughness, 0.2, 1.0), 4.0) - 1.0;
    float gleam = (sharpness + 8.0) / 8.0 * pow(max(dot(facing, unit(lamp + vec3(0.0, 0.0, 1.0))), 1e-4), sharpness);
    vec3 mirror = mix(vec3(0.04), base.rgb, metallic);
    vec3 radiance = base.rgb * (1.0 - metallic) * (sky + 0.7 * direct) + mirror * (sky + 0.7 * gleam * direct);
    float alpha = blended ? base.a : 1.0;
    color = vec4(pow(clamp(radiance + emission, 1e-6, 1.0), vec3(1.0 / 2.2)), 1.0) * alpha;
}
