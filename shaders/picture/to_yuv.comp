// An RGBA picture of even size to 4:2:0 planes, a thread for each two by two pixels.
layout(local_size_x = 32, local_size_y = 8) in;

uniform sampler2D picture;
layout(r8) writeonly uniform image2D plane_y, plane_u, plane_v;
uniform mat4 to_yuv;

void main() {
    ivec2 block = ivec2(gl_GlobalInvocationID.xy);
    if (any(greaterThanEqual(block, imageSize(plane_u)))) return;
    vec4 sum = vec4(0.0);
    for (int corner = 0; corner < 4; corner++) {
        ivec2 pixel = 2 * block + ivec2(corner & 1, corner >> 1);
        vec4 yuv = to_yuv * vec4(texelFetch(picture, pixel, 0).rgb, 1.0);
        imageStore(plane_y, pixel, yuv.xxxx);
        sum += yuv;
    }
    imageStore(plane_u, block, sum.yyyy / 4.0);
    imageStore(plane_v, block, sum.zzzz / 4.0);
}
