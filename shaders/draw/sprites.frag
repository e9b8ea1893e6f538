// Textures with premultiplied alpha. With SEVERAL, each sprite says which is its own.
uniform sampler2D sprite0;
uniform sampler2D sprite1;
uniform sampler2D sprite2;
uniform sampler2D sprite3;
uniform sampler2D sprite4;
uniform sampler2D sprite5;
uniform sampler2D sprite6;
uniform sampler2D sprite7;
in vec2 uv;
flat in vec4 tint;
flat in int slot;
out vec4 color;

void main() {
#if SEVERAL
    // Derivatives are undefined inside a branch.
    vec2 across = dFdx(uv);
    vec2 down = dFdy(uv);
    vec4 texel = vec4(0.0);
    if (slot == 0) texel = textureGrad(sprite0, uv, across, down);
    else if (slot == 1) texel = textureGrad(sprite1, uv, across, down);
    else if (slot == 2) texel = textureGrad(sprite2, uv, across, down);
    else if (slot == 3) texel = textureGrad(sprite3, uv, across, down);
    else if (slot == 4) texel = textureGrad(sprite4, uv, across, down);
    else if (slot == 5) texel = textureGrad(sprite5, uv, across, down);
    else if (slot == 6) texel = textureGrad(sprite6, uv, across, down);
    else if (slot == 7) texel = textureGrad(sprite7, uv, across, down);
#else
    vec4 texel = texture(sprite0, uv);
#endif
    color = texel * tint;
}
