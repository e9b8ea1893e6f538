{# The body of a function for each operation of graph.py. A value is read in one of two forms:

   NAME_quad:  vec4 f(ivec4 at)   four channels at x, y, quad, batch
   NAME_flat:  float f(int i)     one element, in row-major order

   An operation gives the forms that suit it, and the two adapters supply the rest.
   The lanes past a value's last channel hold anything; convolutions leave them out. #}
{% from "shapes.glsl" import xy, grid, under, flat_index, term_index %}

{% macro quad_function(name, body) %}
vec4 {{ name }}(ivec4 at) {
{{ body }}}
{% endmacro %}

{% macro flat_function(name, body) %}
float {{ name }}(int i) {
{{ body }}}
{% endmacro %}

{% macro quad_from_flat(v) %}
    vec4 quad = vec4(0.0);
    for (int lane = 0; lane < {{ [v.nchw[1], 4] | min }}; lane++) {
        float value = {{ emit.flat(v) }}({{ flat_index(v, "4 * at.z + lane") }});
        quad = mix(quad, vec4(value), equal(ivec4(lane), ivec4(0, 1, 2, 3)));
    }
    return quad;
{% endmacro %}

{% macro flat_from_quad(v) %}
    ivec4 at = place_of(i, ivec3({{ xy(v.nchw) }}, {{ v.nchw[1] }}));
    return lane_of({{ emit.quad(v) }}(ivec4(at.xy, at.z >> 2, at.w)), at.z);
{% endmacro %}

{# Values that are read, not computed. #}

{% macro input_flat(v) %}
    return picture[i];
{% endmacro %}

{% macro stored_quad(v) %}
    return earlier[{{ emit.place(v) }} + index_of(at, {{ grid(v) }})];
{% endmacro %}

{% macro constant_quad(v) %}
    return weights[{{ emit.packed(v, "array") }} + index_of(at, {{ grid(v) }})];
{% endmacro %}

{% macro scalar_quad(v) %}
    return vec4({{ literal(v.params.array.item()) }});
{% endmacro %}

{% macro scalar_flat(v) %}
    return {{ literal(v.params.array.item()) }};
{% endmacro %}

{% macro accumulated_quad(v) %}
    return accumulated;
{% endmacro %}

{# Arithmetic. An axis of size 1 is broadcast by multiplying its index by 0. #}

{% macro pointwise_quad(v) %}
    return {{ v.params.function }}(
    {% for x in v.inputs %}
        {% set n, c, h, w = x.shape %}
        {{ emit.quad(x) }}(at * ivec4({{ [w > 1, h > 1, c > 1, n > 1] | map("int") | join(", ") }})){{ ".xxxx" if c == 1 }}{{ "," if not loop.last }}
    {% endfor %}
    );
{% endmacro %}

{# The index that element `i` of `shape` has where its axes are `steps` apart. #}
{% macro stepped(shape, steps) -%}
0{% for size in shape %}{% if size > 1 and steps[loop.index0] %} + MOD(DIV(i, {{ strides(shape)[loop.index0] }}), {{ size }}) * {{ steps[loop.index0] }}{% endif %}{% endfor %}
{%- endmacro %}

{% macro pointwise_flat(v) %}
    return {{ v.params.function }}(
    {% for x in v.inputs %}
        vec4({{ emit.flat(x) }}({{ "i" if x.shape == v.shape else stepped(v.shape, strides(x.shape, true)) }})){{ "," if not loop.last }}
    {% endfor %}
    ).x;
{% endmacro %}

{% macro reduce_flat(v) %}
    float total = {{ emit.flat(v.inputs[0]) }}({{ term_index(v, 0) }});
    for (int term = 1; term < {{ v.params.count }}; term++) {
        float next = {{ emit.flat(v.inputs[0]) }}({{ term_index(v, "term") }});
        total = {{ v.params.function }}(vec4(total), vec4(next)).x;
    }
    return total;
{% endmacro %}

{# Addressing. #}

{% macro reshape_flat(v) %}
    return {{ emit.flat(v.inputs[0]) }}(i);
{% endmacro %}

{% macro view_flat(v) %}
    return {{ emit.flat(v.inputs[0]) }}({{ v.params.offset }} + {{ stepped(v.shape, v.params.steps) }});
{% endmacro %}

{% macro view_quad(v) %}
    {% set axis, first, step = v.params.whole_quads %}
    at[{{ 3 - axis }}] = {{ first }} + at[{{ 3 - axis }}] * {{ step }};
    return {{ emit.quad(v.inputs[0]) }}(at);
{% endmacro %}

{% macro pick(v, index, filled) %}
    {% if "repeat" in v.params %}
    int picked = DIV({{ index }}, {{ v.params.repeat }});
    {% else %}
    int picked = int(lane_of(weights[{{ emit.packed(v, "table") }} + ({{ index }} >> 2)], {{ index }}));
    {% endif %}
    {% if v.params.gaps %}
    if (picked < 0) return {{ filled }}({{ literal(v.params.fill) }});
    {% endif %}
{% endmacro %}

{% macro take_quad(v) %}
    {% set index = "at[%d]" % (3 - v.params.axis) %}
{{ pick(v, index, "vec4") }}
    {{ index }} = picked;
    return {{ emit.quad(v.inputs[0]) }}(at);
{% endmacro %}

{% macro split_index(v) %}
    const int INNER = {{ strides(v.shape)[v.params.axis] }}, LENGTH = {{ v.shape[v.params.axis] }};
    int outer = DIV(i, INNER * LENGTH), along = MOD(DIV(i, INNER), LENGTH), inner = MOD(i, INNER);
{% endmacro %}

{% macro take_flat(v) %}
    {% set x = v.inputs[0] %}
{{ split_index(v) }}{{ pick(v, "along", "float") }}
    return {{ emit.flat(x) }}((outer * {{ x.shape[v.params.axis] }} + picked) * INNER + inner);
{% endmacro %}

{% macro concat_quad(v) %}
    {% set axis = v.params.axis %}
    {% for x in v.inputs[:-1] %}
    {% set length = x.quads if axis == 1 else x.shape[axis] %}
    if (at[{{ 3 - axis }}] < {{ length }}) return {{ emit.quad(x) }}(at);
    at[{{ 3 - axis }}] -= {{ length }};
    {% endfor %}
    return {{ emit.quad(v.inputs[-1]) }}(at);
{% endmacro %}

{% macro concat_flat(v) %}
{{ split_index(v) }}
    {% for x in v.inputs %}
    {% set length = x.shape[v.params.axis] %}
    {{ "if (along < %d) " % length if not loop.last }}return {{ emit.flat(x) }}((outer * {{ length }} + along) * INNER + inner);
    {{ "along -= %d;" % length if not loop.last }}
    {% endfor %}
{% endmacro %}

{# Windows. Loads are clamped and then masked, not skipped, so that they can all be in flight. #}

{% macro each_tap(v) %}
    {% set window, size = v.params.window, xy(v.inputs[0].shape) %}
    for (int y = 0; y < {{ window.size[0] }}; y++) for (int x = 0; x < {{ window.size[1] }}; x++) {
        ivec2 pixel = {{ under(window, "at.xy", "ivec2(x, y)") }};
        bool inside = within(pixel, {{ size }});
        ivec2 clamped = clamp(pixel, ivec2(0), {{ size }} - 1);
        int tap = y * {{ window.size[1] }} + x;
{{ caller() }}
    }
{% endmacro %}

{% macro depthwise_quad(v) %}
    vec4 sum = weights[{{ emit.packed(v, "bias") }} + at.z];
    int first = {{ emit.packed(v, "weights") }} + at.z * {{ v.params.window.taps }} + HIDDEN_ZERO;
    {% call each_tap(v) %}
        vec4 value = {{ emit.quad(v.inputs[0]) }}(ivec4(clamped, at.zw));
        sum = fma(mix(vec4(0.0), value, bvec4(inside)), weights[first + tap], sum);
    {% endcall %}
    return sum;
{% endmacro %}

{# A convolution of fewer than four input channels, as at the start of most networks. #}
{% macro direct_quad(v) %}
    {% set channels, taps = v.inputs[0].shape[1], v.params.window.taps %}
    vec4 sum = weights[{{ emit.packed(v, "bias") }} + at.z];
    int first = {{ emit.packed(v, "weights") }} + at.z * {{ channels * taps }} + HIDDEN_ZERO;
    {% call each_tap(v) %}
        vec4 value = {{ emit.quad(v.inputs[0]) }}(ivec4(clamped, 0, at.w));
        for (int lane = 0; lane < {{ channels }}; lane++)
            sum = fma(vec4(inside ? value[lane] : 0.0), weights[first + lane * {{ taps }} + tap], sum);
    {% endcall %}
    return sum;
{% endmacro %}

{% macro pool_quad(v) %}
    {% set window = v.params.window %}
    vec4 result = vec4({{ "0.0" if v.params.mean else "-3.4028234e38" }});
    float count = 0.0;
    {% call each_tap(v) %}
    {% if emit.stays_inside(v) %}
        clamped = pixel;
        inside = true;
    {% endif %}
        vec4 value = {{ emit.quad(v.inputs[0]) }}(ivec4(clamped, at.zw));
        if (inside) result = {{ "Add" if v.params.mean else "Max" }}(result, value);
    {% if v.params.count_padding %}
        inside = all(lessThan(pixel, {{ xy(v.inputs[0].shape) }} + {{ xy(window.after) }}));
    {% endif %}
        count += float(inside);
    {% endcall %}
    return result{{ " / count" if v.params.mean }};
{% endmacro %}
