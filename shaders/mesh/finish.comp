// From the network's outputs to steady meshes in the picture. Each crop has a work group.
#include "engine/detections.glsl"
#include "engine/crops.glsl"
#include "before.glsl"
layout(local_size_x = 128) in;

layout(std430) readonly buffer Points { float crop_points[]; };
layout(std430) readonly buffer Presence { float logits[]; };
layout(std430) buffer Meshes {
    uint mesh_count;
    uint meshes_spare[3];
    FaceMesh meshes[MOST_MESHES];
    vec4 mesh_points[];
};
uniform float least_logit;
uniform float gain_at_rest;
uniform float smoothing;

const float INPUT_SIDE = 256.0;
// In crop sides: motion of this size is half followed at once, for the whole face and for a point.
const float FACE_NOISE = 0.004, POINT_NOISE = 0.006;
const float FINE = 1048576.0;  // atomics take only integers
shared int squared_error, left, top, right, bottom;

vec3 measured(int crop, int point) {
    int at = 3 * (crop * MESH_POINTS + point);
    vec3 inside = vec3(crop_points[at], crop_points[at + 1], crop_points[at + 2]) / INPUT_SIDE;
    mat3 to_picture = crops[crop].to_picture;
    return vec3((to_picture * vec3(inside.xy, 1.0)).xy, inside.z * length(to_picture[0].xy));
}

// A crop that has wandered to a neighbour holds a face, but not its own.
bool holds_its_face(int crop) {
    vec4 box = detections[crops[crop].face].box;
    vec2 middle = 0.5 * (measured(crop, 10) + measured(crop, 152)).xy;
    return logits[crop] > least_logit && distance(middle, box_centre(box)) < 0.4 * length(box_size(box));
}

// Noise is damped and motion is not, so a point never lags by more than the noise.
vec3 smoothed(int crop, int last, int point, float side, float face_error) {
    vec3 now = measured(crop, point);
    if (last < 0 || smoothing <= 0.0) return now;
    vec3 was = points_before[last * MESH_POINTS + point].xyz;
    float motion = max(face_error / FACE_NOISE, distance(now.xy, was.xy) / (side * POINT_NOISE)) / smoothing;
    motion = min(motion, 100.0);
    motion *= motion;
    return mix(was, now, mix(gain_at_rest, 1.0, motion * motion / (1.0 + motion * motion)));
}

void main() {
    int crop = int(gl_WorkGroupID.x), thread = int(gl_LocalInvocationID.x), mesh = 0, total = 0;
    bool kept = false;
    for (int other = 0; other < int(crop_count); other++) {
        bool good = holds_its_face(other);
        total += int(good);
        mesh += int(good && other < crop);
        kept = kept || (good && other == crop);
    }
    int last = -1, points = kept ? MESH_POINTS : 0;
    float side = 1.0;
    vec2 origin = vec2(0.0);
    if (kept) {
        last = continued_by(detections[crops[crop].face]);
        side = max(length(crops[crop].to_picture[0].xy), 1e-3);
        origin = crops[crop].to_picture[2].xy;
    }
    if (thread == 0) {
        if (crop == 0) mesh_count = uint(total);
        squared_error = 0;
        left = top = 1 << 30;
        right = bottom = -(1 << 30);
    }
    memoryBarrierShared();
    barrier();

    float sum = 0.0;
    for (int point = thread; point < points && last >= 0; point += 128) {
        vec2 error = (measured(crop, point).xy - points_before[last * MESH_POINTS + point].xy) / side;
        sum += min(dot(error, error), 0.001);
    }
    atomicAdd(squared_error, int(sum * FINE * 1024.0));
    memoryBarrierShared();
    barrier();

    float face_error = sqrt(float(squared_error) / (FINE * 1024.0 * float(MESH_POINTS)));
    for (int point = thread; point < points; point += 128) {
        vec3 at = smoothed(crop, last, point, side, face_error);
        mesh_points[mesh * MESH_POINTS + point] = vec4(at, 1.0);
        ivec2 fine = ivec2(clamp((at.xy - origin) / side, -8.0, 8.0) * FINE);
        atomicMin(left, fine.x);
        atomicMin(top, fine.y);
        atomicMax(right, fine.x);
        atomicMax(bottom, fine.y);
    }
    memoryBarrierShared();
    barrier();

    if (thread == 0 && kept) {
        vec4 bounds = origin.xyxy + vec4(left, top, right, bottom) * (side / FINE);
        vec2 eyes = (smoothed(crop, last, 263, side, face_error) - smoothed(crop, last, 33, side, face_error)).xy;
        vec2 across = length(eyes) > 0.0 ? normalize(eyes) : vec2(1.0, 0.0), size = box_size(bounds);
        int face = crops[crop].face;
        meshes[mesh].next_crop = vec4(box_centre(bounds), 1.5 * max(size.x, size.y) * across);
        meshes[mesh].box = detections[face].box;
        meshes[mesh].face = face;
        meshes[mesh].id = detections[face].id;
    }
}
