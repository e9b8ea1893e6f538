// The matte as a texture, in the tiles of one kind.
#include "person.glsl"

in vec2 uv;
out vec4 color;

void main() {
#if OUTLINE
    color = vec4(person_in(texelFetch(picture, ivec2(gl_FragCoord.xy), 0), uv));
#else
    color = vec4(1.0);
#endif
}
