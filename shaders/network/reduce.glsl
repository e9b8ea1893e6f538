{# A long reduction. PARTS threads share the terms of each stored vec4, and then add up what they have. #}
{% from "shapes.glsl" import grid, add_parts %}
{% set combine, terms = core.params.function, tile.terms %}
{% set in_flight = [-(-terms // tile.parts), 2 if terms_of(core)[0] == "elements" else 8 if emit.is_short(core.inputs[0]) else 1] | min %}
    const int PARTS = {{ tile.parts }}, LANES = THREADS / PARTS, RESULTS = {{ core.pixels * core.quads }};
{% if core.params.get("inner") == 1 %}
    // Neighbouring threads read neighbouring places.
    int part = MOD(thread, PARTS), lane = DIV(thread, PARTS);
{% else %}
    int part = DIV(thread, LANES), lane = MOD(thread, LANES);
{% endif %}
    int i = group * LANES + lane;
    ivec4 at = place_of(min(i, RESULTS - 1), {{ grid(core) }});
    {{ wait }}
    vec4 total = {{ combine }}_NOTHING;
    for (int first = part; first < {{ terms }}; first += {{ in_flight }} * PARTS) {
{% for n in range(in_flight) %}
        vec4 term{{ n }} = {{ emit.term(core) }}(at, min(first + {{ n }} * PARTS, {{ terms - 1 }}));
{% endfor %}
{% for n in range(in_flight) %}
        total = {{ combine }}(total, first + {{ n }} * PARTS < {{ terms }} ? term{{ n }} : {{ combine }}_NOTHING);
{% endfor %}
    }
{% for left, count in tile.stages %}
    share({{ loop.index0 }} * THREADS + part * LANES + lane, total);
    barrier();
    if (part < {{ left }}) {
{{ add_parts("total", combine, "%d * THREADS + part * LANES + lane" % loop.index0, left * threads // tile.parts, count) }}
    }
{% endfor %}
    accumulated = total;
    if (part == 0 && i < RESULTS) later[{{ place }} + i] = {{ emit.quad(result) }}(at);
