{# A work group for each stored vec4 of a long reduction. Every fourth thread shares a lane. #}
{% from "shapes.glsl" import grid, flat_index, term_index %}
{% set combine = core.params.function %}
    ivec4 at = place_of(group, {{ grid(core) }});
    int i = {{ flat_index(core, "4 * at.z + (thread & 3)") }};
    vec4 total = vec4({{ {"Add": "0.0", "Max": "-3.4028234e38", "Min": "3.4028234e38"}[combine] }});
    for (int term = thread >> 2; term < {{ core.params.count }}; term += THREADS / 4)
        total = {{ combine }}(total, vec4({{ emit.flat(core.inputs[0]) }}({{ term_index(core, "term") }})));
    scratch[thread] = total;
    for (int reach = THREADS / 2; reach >= 4; reach /= 2) {
        memoryBarrierShared();
        barrier();
        if (thread < reach) scratch[thread] = {{ combine }}(scratch[thread], scratch[thread + reach]);
    }
    memoryBarrierShared();
    barrier();
    if (thread == 0)
        later[{{ place }} + group] = vec4(scratch[0].x, scratch[1].x, scratch[2].x, scratch[3].x);
