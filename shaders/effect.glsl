// What a ShaderNode gives its shader. Start yours with: #include "engine/effect.glsl"
#include "engine/detections.glsl"

uniform sampler2D PICTURE;  // with all that earlier nodes drew
uniform sampler2D PERSON;   // in red, the matte of the BackgroundNode above
uniform sampler2D PREVIOUS; // the picture as this node left it a frame ago, in float
uniform sampler2D OUTPUT0, OUTPUT1, OUTPUT2, OUTPUT3;  // of the ModelNode above, as pictures
uniform vec2 RESOLUTION;
uniform vec2 MOUSE;         // in pixels
uniform float TIME;
uniform mat3 TO_MODEL;      // from pixels to 0..1 across the input of the ModelNode above

#if COMPUTE
#if FEEDS_BACK
layout(rgba32f) uniform image2D CANVAS;
#else
layout(rgba8) uniform image2D CANVAS;
#endif
#define FACE detections[gl_WorkGroupID.x]  // with `over: faces`, each face gets a work group
#else
in vec2 UV;       // from (0, 0) at the picture's top left to (1, 1)
in vec2 FACE_UV;  // the same across the face's box
flat in int FACE_INDEX;
out vec4 COLOR;
#define FACE detections[FACE_INDEX]
#define MODEL_UV ((TO_MODEL * vec3(UV * RESOLUTION, 1.0)).xy)

// COLOR starts as the picture, as in Godot.
void effect_main();
void main() {
    COLOR = texture(PICTURE, UV);
    effect_main();
}
#define main effect_main
#endif
