// A solid that moves with each head.
#include "project.glsl"

struct Vertex { vec4 position_u, normal_v, color; };
layout(std430) readonly buffer Vertices { Vertex vertices[]; };
uniform mat4 placement;  // from the model's units to the head's metres
uniform int point;
out vec2 uv;
out vec3 normal;  // with y up and z towards the camera
out vec4 vertex_color;

void main() {
    Vertex vertex = vertices[gl_VertexID];
    mat3 head = mat3(meshes[gl_InstanceID].head);
    vec3 from_point = head * (placement * vec4(vertex.position_u.xyz, 1.0)).xyz;
    uv = vec2(vertex.position_u.w, vertex.normal_v.w);
    normal = head * mat3(placement) * vertex.normal_v.xyz * vec3(1.0, -1.0, -1.0);
    normal *= inversesqrt(dot(normal, normal) + 1e-20);
    vertex_color = vertex.color;
    gl_Position = head_to_clip(gl_InstanceID, mesh_point(gl_InstanceID, point) + from_point);
}
