// The meshes of the FaceMeshNode above, largest face first.
// Points are in the picture's pixels. z is too, and points away from the camera.
#include "engine/mesh/layout.glsl"

layout(std430) readonly buffer Meshes {
    uint mesh_count;
    uint meshes_spare[3];
    FaceMesh meshes[MOST_MESHES];
    vec4 mesh_points[];
};

vec3 mesh_point(int mesh, int point) { return mesh_points[mesh * MESH_POINTS + point].xyz; }

// The mesh of a detection, or -1 if it has none.
int mesh_of(int face) {
    for (int n = 0; n < int(mesh_count); n++) if (meshes[n].face == face) return n;
    return -1;
}
