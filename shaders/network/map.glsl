{# A thread for each stored vec4, or for each float of one of the network's outputs. #}
{% from "shapes.glsl" import grid %}
    {{ wait }}
    int i = group * THREADS + thread;
{% if result.op == "output" %}
    if (i < {{ result.size }}) results[{{ place }} + i] = {{ emit.flat(result.inputs[0]) }}(i);
{% else %}
    if (i < {{ result.pixels * result.quads }})
        later[{{ place }} + i] = {{ emit.quad(result) }}(place_of(i, {{ grid(result) }}));
{% endif %}
