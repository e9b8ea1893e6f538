// A model's output as a picture. One channel is grey.
uniform ivec3 strides;  // from one value to the next across, down, and among channels
uniform int channels;
layout(std430) readonly buffer Values { float values[]; };
out vec4 color;

void main() {
    int first = int(gl_FragCoord.x) * strides.x + int(gl_FragCoord.y) * strides.y;
    vec4 found = vec4(0.0, 0.0, 0.0, 1.0);
    for (int channel = 0; channel < channels; channel++) found[channel] = values[first + channel * strides.z];
    color = channels == 1 ? found.rrra : found;
}
