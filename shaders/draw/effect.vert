// The quads of a ShaderNode: one over the frame, or one over each face.
#include "engine/quad.glsl"
#include "engine/detections.glsl"

uniform float FACE_SCALE;
out vec2 UV;
out vec2 FACE_UV;
flat out int FACE_INDEX;

void main() {
    FACE_UV = quad_corner();
    FACE_INDEX = gl_InstanceID;
#if OVER_FACES
    vec4 box = detections[gl_InstanceID].box;
    UV = (box_centre(box) + FACE_SCALE * (FACE_UV - 0.5) * box_size(box)) / resolution;
#else
    UV = FACE_UV;
#endif
    gl_Position = vec4(2.0 * UV - 1.0, 0.0, 1.0);
}
