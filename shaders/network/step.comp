#version 430 core
// One dispatch of a network. Each kernel in it takes its own range of work groups.
// The files in this folder are Jinja templates, filled in by engine/inference/glsl/emit.py.
// A driver may leave a short loop rolled, where each load waits for the last, so they unroll it themselves.
{% if half %}
#extension GL_NV_gpu_shader5 : require
{% endif %}
layout(local_size_x = {{ threads }}) in;
const int THREADS = {{ threads }};

layout(std430, binding = 0) restrict readonly buffer Picture { float picture[]; };
layout(std430, binding = 1) restrict readonly buffer Weights { vec4 weights[]; };
// These two are one buffer. Within a dispatch a place is written once, and read only by later levels.
layout(std430, binding = 2) {{ "restrict " if levels | length == 1 }}readonly buffer Earlier { vec4 earlier[]; };
layout(std430, binding = 3) {{ "coherent" if levels | length > 1 else "restrict" }} writeonly buffer Later { vec4 later[]; };
layout(std430, binding = 4) restrict writeonly buffer Results { float results[]; };
int earlier_origin;  // see levels.glsl
vec4 accumulated;  // a convolution's or a reduction's sum, for the pointwise functions that follow it

{% include "functions.glsl" %}

{% if shared_quads %}
{% include "products.glsl" %}

{% endif %}
{% if levels | length > 1 %}
{% include "levels.glsl" %}

{% endif %}
{% for function in functions %}
{{ function }}
{% endfor %}
{% for body in bodies %}
void kernel_{{ loop.index }}(int group, int thread) {
{{ body }}
}
{% endfor %}

void main() {
    int thread = int(gl_LocalInvocationIndex);
    earlier_origin = HIDDEN_ZERO;
{% if levels | length > 1 %}
    int group = take_ticket();
{% else %}
    int group = int(gl_WorkGroupID.x{{ " + gl_WorkGroupID.y * gl_NumWorkGroups.x" if rows > 1 }});
{% endif %}
{% for end in ends %}
    {{ "else " if not loop.first }}if (group < {{ end }}) kernel_{{ loop.index }}(group - {{ loop.previtem | default(0) }}, thread);
{% endfor %}
{% if levels | length > 1 %}
    finish(group);
{% endif %}
}
