// A small grey copy of the picture, for the tracker.
layout(local_size_x = 16, local_size_y = 8) in;

uniform sampler2D picture;
layout(r8) writeonly uniform image2D small;

void main() {
    ivec2 pixel = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(pixel, imageSize(small)))) return;
    vec3 sum = vec3(0.0);
    for (int corner = 0; corner < 4; corner++) {
        vec2 at = vec2(pixel) + 0.25 + 0.5 * vec2(corner & 1, corner >> 1);
        sum += texelFetch(picture, ivec2(at * vec2(textureSize(picture, 0)) / vec2(imageSize(small))), 0).rgb;
    }
    imageStore(small, pixel, vec4(dot(sum, vec3(0.299, 0.587, 0.114)) / 4.0));
}
