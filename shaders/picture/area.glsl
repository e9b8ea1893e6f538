// Shrinking without aliasing.

// The mean of the pixels in a box, each weighted by how much of it the box covers.
vec4 area_mean(sampler2D image, vec2 low, vec2 high, int most) {
    ivec2 first = max(ivec2(floor(low)), 0);
    ivec2 end = min(ivec2(ceil(high)), textureSize(image, 0));
    // A box of more than `most` pixels a side is sampled on a grid, which bounds the work.
    ivec2 stride = max((end - first + most - 1) / most, 1);
    vec4 sum = vec4(0.0);
    float total = 1e-12;
    for (int y = first.y; y < end.y; y += stride.y) {
        float row = min(high.y, float(y + stride.y)) - max(low.y, float(y));
        for (int x = first.x; x < end.x; x += stride.x) {
            float weight = row * (min(high.x, float(x + stride.x)) - max(low.x, float(x)));
            sum += weight * texelFetch(image, ivec2(x, y), 0);
            total += weight;
        }
    }
    return sum / total;
}
