// A sprite pinned to a part of each face.
#include "engine/quad.glsl"
#include "engine/detections.glsl"

uniform float anchor[16];  // two rows of weights from anchors.py
uniform int sprites;
uniform float aspect, scale, face_width;
uniform vec2 offset;
out vec2 uv;

#if ON_MESH
#include "engine/mesh.glsl"
uniform int mesh_anchor;
uniform float lift;
uniform bool follow_pose, needs_mesh;

vec2 on_mesh(int mesh, vec2 local) {
    vec2 across = normalize(meshes[mesh].head[0].xyz).xy, down = -normalize(meshes[mesh].head[1].xyz).xy;
    vec2 point = mesh_point(mesh, mesh_anchor).xy - lift * meshes[mesh].width * down;
    if (!follow_pose) {
        across = vec2(cos(radians(meshes[mesh].roll)), sin(radians(meshes[mesh].roll)));
        down = vec2(-across.y, across.x);
    }
    return point + meshes[mesh].width * (mat2(across, down) * local);
}
#endif

vec2 anchor_point(Detection face, vec2 down, float width) {
    int row = (face.flags & HAS_LANDMARKS) != 0u ? 0 : 8;
    vec2 point = anchor[row] * box_centre(face.box);
    for (int n = 0; n < 5; n++) point += anchor[row + 1 + n] * face.landmarks[n];
    return point + down * (anchor[row + 6] * width + anchor[row + 7] * box_size(face.box).y);
}

void main() {
    Detection face = detections[gl_InstanceID];
    vec2 across = eye_line(face), down = vec2(-across.y, across.x), size = box_size(face.box);
    float width = face_width * sqrt(size.x * size.y);
    vec2 local = offset + scale * (quad_corner() - 0.5) * vec2(1.0, 1.0 / aspect);
    gl_Position = pixel_to_clip(anchor_point(face, down, width) + mat2(across, down) * (width * local));
#if ON_MESH
    int mesh = mesh_of(gl_InstanceID);
    if (mesh >= 0) gl_Position = pixel_to_clip(on_mesh(mesh, local));
    else if (needs_mesh) gl_Position = vec4(2.0, 2.0, 0.0, 1.0);
#endif
    int sprite = max(face.id - 1, 0) % sprites;
    uv = (quad_corner() + vec2(sprite, 0.0)) / vec2(sprites, 1.0);
}
