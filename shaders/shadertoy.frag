// What Shadertoy gives a shader's Image tab. Its y runs upward, and our rows run downward.
layout(origin_upper_left) in vec4 gl_FragCoord;

uniform vec3 iResolution;
uniform float iTime, iTimeDelta, iFrameRate;
uniform int iFrame;
uniform vec4 iMouse, iDate;
uniform sampler2D iChannel0, iChannel1, iChannel2, iChannel3;
uniform vec3 iChannelResolution[4];
uniform float iChannelTime[4];
const float iSampleRate = 44100.0;
layout(location = 0) out vec4 toy_result;

#define HW_PERFORMANCE 1
#define dFdy(value) (dFdy(value) * dFdy(gl_FragCoord.y))

// Names that are free in WebGL, and taken in desktop GLSL.
#define buffer toy_buffer
#define shared toy_shared
#define precise toy_precise
#define noise1 toy_noise1
#define noise2 toy_noise2
#define noise3 toy_noise3
#define noise4 toy_noise4
#define fma toy_fma
#define frexp toy_frexp
#define ldexp toy_ldexp
#define bitCount toy_bitCount
#define bitfieldExtract toy_bitfieldExtract
#define bitfieldInsert toy_bitfieldInsert
#define bitfieldReverse toy_bitfieldReverse
#define findLSB toy_findLSB
#define findMSB toy_findMSB

#include SHADERTOY

void main() {
    vec4 toy_color = vec4(0.0);
    vec2 toy_place = vec2(gl_FragCoord);
    mainImage(toy_color, toy_place);
    toy_result = vec4(vec3(toy_color), 1.0);
}
