// The turn and scale that best fit the standard face's rigid points to each mesh.
#include "layout.glsl"
layout(local_size_x = 32) in;

layout(std430) buffer Meshes {
    uint mesh_count;
    uint meshes_spare[3];
    FaceMesh meshes[MOST_MESHES];
    vec4 mesh_points[];
};
// Each point's weighted offset from their centre, over their spread, and in w its number.
layout(std430) readonly buffer Basis { vec4 basis[]; };

const mat3 FRONTAL = mat3(1.0, 0.0, 0.0, 0.0, -1.0, 0.0, 0.0, 0.0, -1.0);
const int BRIDGE = 168;

float sum_of_products(mat3 a, mat3 b) { return dot(a[0], b[0]) + dot(a[1], b[1]) + dot(a[2], b[2]); }

void main() {
    int mesh = int(gl_GlobalInvocationID.x), first = mesh * MESH_POINTS;
    if (mesh >= int(mesh_count)) return;
    vec3 origin = mesh_points[first + BRIDGE].xyz;
    mat3 covariance = mat3(0.0);
    for (int n = 0; n < BASIS_POINTS; n++)
        covariance += outerProduct(mesh_points[first + int(basis[n].w)].xyz - origin, basis[n].xyz);
    // Newton's iteration for the nearest rotation.
    mat3 turn = covariance * inversesqrt(sum_of_products(covariance, covariance) + 1e-12);
    if (!(determinant(turn) > 1e-4)) turn = FRONTAL;
    for (int n = 0; n < 16; n++) turn = 0.5 * (turn + transpose(inverse(turn)));
    float scale = max(sum_of_products(turn, covariance), 1e-3);
    meshes[mesh].head = mat4(vec4(scale * turn[0], 0.0), vec4(scale * turn[1], 0.0),
                             vec4(scale * turn[2], 0.0), vec4(origin, 1.0));
    meshes[mesh].yaw = degrees(asin(clamp(turn[0].z, -1.0, 1.0)));
    meshes[mesh].pitch = degrees(atan(turn[1].z, -turn[2].z));
    meshes[mesh].roll = degrees(atan(turn[0].y, turn[0].x));
    meshes[mesh].width = distance(mesh_points[first + 234].xyz, mesh_points[first + 454].xyz);
}
