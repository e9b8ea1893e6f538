#version 430 core
// One dispatch of a network. Each kernel in it takes its own range of work groups.
// The files in this folder are Jinja templates, filled in by engine/inference/glsl/emit.py.
layout(local_size_x = {{ threads }}) in;
const int THREADS = {{ threads }};

layout(std430, binding = 0) restrict readonly buffer Picture { float picture[]; };
layout(std430, binding = 1) restrict readonly buffer Weights { vec4 weights[]; };
// These two are one buffer. No dispatch reads a place that it writes.
layout(std430, binding = 2) restrict readonly buffer Earlier { vec4 earlier[]; };
layout(std430, binding = 3) restrict writeonly buffer Later { vec4 later[]; };
layout(std430, binding = 4) restrict writeonly buffer Results { float results[]; };
{% if shared_quads %}
shared vec4 scratch[{{ shared_quads }}];
{% endif %}
vec4 accumulated;  // a convolution's sum, for the pointwise functions that follow it

{% include "functions.glsl" %}

{% for function in functions %}
{{ function }}
{% endfor %}
{% for body in bodies %}
void kernel_{{ loop.index }}(int group, int thread) {
{{ body }}
}
{% endfor %}

void main() {
    int group = int(gl_WorkGroupID.x{{ " + gl_WorkGroupID.y * gl_NumWorkGroups.x" if rows > 1 }});
    int thread = int(gl_LocalInvocationIndex);
{% for end in ends %}
    {{ "else " if not loop.first }}if (group < {{ end }}) kernel_{{ loop.index }}(group - {{ loop.previtem | default(0) }}, thread);
{% endfor %}
}
