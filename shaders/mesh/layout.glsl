const int MESH_POINTS = 478, MOST_MESHES = 32;

struct FaceMesh {
    mat4 head;        // from metres around the bridge of the nose (y up, z forward) to pixels
    vec4 box;         // its detection's
    vec4 next_crop;   // the centre, and the top edge as a vector
    float yaw, pitch, roll;
    float width;      // from cheek to cheek, in pixels, however the head is turned
    int face;         // its index in `detections`
    int id;
    ivec2 unused;
};
