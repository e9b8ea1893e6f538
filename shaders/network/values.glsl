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

{% macro term_function(name, body) %}
vec4 {{ name }}(ivec4 at, int term) {
{{ body }}}
{% endmacro %}

{% macro quad_from_flat(v) %}
    vec4 quad = vec4(0.0);
    {% if emit.is_short(v) %}
    {% for lane in range([v.nchw[1], 4] | min) %}
    quad[{{ lane }}] = {{ emit.flat(v) }}({{ flat_index(v, "4 * at.z + %d" % lane) }});
    {% endfor %}
    {% else %}
    for (int lane = 0; lane < {{ [v.nchw[1], 4] | min }}; lane++) {
        float value = {{ emit.flat(v) }}({{ flat_index(v, "4 * at.z + lane") }});
        quad = mix(quad, vec4(value), equal(ivec4(lane), ivec4(0, 1, 2, 3)));
    }
    {% endif %}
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
    return earlier[earlier_origin + {{ emit.place(v) }} + index_of(at, {{ grid(v) }})];
{% endmacro %}

{% macro constant_quad(v) %}
    return weights[{{ emit.weights.array(v) }} + index_of(at, {{ grid(v) }})];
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

{# Short reductions and pools. Long ones are kernels, which read the same terms. #}

{% macro reduce_quad(v) %}
    vec4 total = {{ emit.term(v) }}(at, 0);
    {% for term in range(1, terms_of(v)[1]) %}
    total = {{ v.params.function }}(total, {{ emit.term(v) }}(at, {{ term }}));
    {% endfor %}
    return total;
{% endmacro %}
{% macro pool_quad(v) %}{{ reduce_quad(v) }}{% endmacro %}

{% macro reduce_flat(v) %}
    float total = {{ emit.flat(v.inputs[0]) }}({{ term_index(v, 0) }});
    for (int term = 1; term < {{ v.params.count }}; term++) {
        float next = {{ emit.flat(v.inputs[0]) }}({{ term_index(v, "term") }});
        total = {{ v.params.function }}(vec4(total), vec4(next)).x;
    }
    return total;
{% endmacro %}

{% macro elements_term(v) %}
    vec4 quad = vec4(0.0);
    {% for lane in range([v.nchw[1], 4] | min) %}
    {{ "int " if loop.first }}i = {{ flat_index(v, "4 * at.z + %d" % lane) }};
    quad[{{ lane }}] = {{ emit.flat(v.inputs[0]) }}({{ term_index(v, "term") }});
    {% endfor %}
    return quad;
{% endmacro %}

{% macro plane_term(v) %}
    {% set across = v.inputs[0].shape[3] // v.shape[3] %}
    return {{ emit.quad(v.inputs[0]) }}(at + ivec4(MOD(term, {{ across }}), DIV(term, {{ across }}), 0, 0));
{% endmacro %}

{% macro channels_term(v) %}
    {% set x, combine = v.inputs[0], v.params.function %}
    vec4 quad = only_channels({{ emit.quad(x) }}(ivec4(at.xy, term, at.w)), term, {{ x.shape[1] }}, {{ combine }}_NOTHING);
    quad = {{ combine }}(quad, quad.zwxy);
    return {{ combine }}(quad, quad.yxwz);
{% endmacro %}

{% macro window_term(v) %}
{{ tap_of(v, "term", "at.z") }}
    return inside ? value : {{ v.params.function }}_NOTHING;
{% endmacro %}

{# Addressing. #}

{% macro reshape_quad(v) %}
    {% set x = v.inputs[0] %}
    return {{ emit.quad(x) }}(place_of(at.w * {{ v.quads }} + at.z, {{ grid(x) }}));
{% endmacro %}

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
    int picked = int(lane_of(weights[{{ emit.weights.by_channel(v, "table") }} + ({{ index }} >> 2)], {{ index }}));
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

{% macro interleave_quad(v) %}
    uvec2 pixel = uvec2(at.xy + {{ xy(v.params.before) }}), stride = uvec2({{ xy(v.params.stride) }});
    int phase = int(pixel.y % stride.y * stride.x + pixel.x % stride.x);
    return {{ emit.quad(v.inputs[0]) }}(ivec4(pixel / stride, phase * {{ v.quads }} + at.z, at.w));
{% endmacro %}

{# Windows. Loads are clamped and then masked, not skipped, so that they can all be in flight. #}

{% macro tap_of(v, tap, quad) %}
    {% set window, size = v.params.window, xy(v.inputs[0].shape) %}
    ivec2 pixel = {{ under(window, "at.xy", "ivec2(MOD(%s, %d), DIV(%s, %d))" % (tap, window.size[1], tap, window.size[1])) }};
    {% if stays_inside(v) %}
    const bool inside = true;
    {% else %}
    bool inside = within(pixel, {{ size }});
    pixel = clamp(pixel, ivec2(0), {{ size }} - 1);
    {% endif %}
    vec4 value = {{ emit.quad(v.inputs[0]) }}(ivec4(pixel, {{ quad }}, at.w));
{% endmacro %}

{% macro unfold_quad(v) %}
    {% set taps = v.params.window.taps %}
    int tap = MOD(at.z, {{ taps }}), quad = DIV(at.z, {{ taps }});
{{ tap_of(v, "tap", "quad") }}
    return only_channels(value, quad, inside ? {{ v.inputs[0].shape[1] }} : 0, vec4(0.0));
{% endmacro %}

{# Adds up `caller(value, tap)` over a window. A large one loops over its rows, to keep the code short. #}
{% macro weighted_window(v, quad, weights_each) %}
    {% set window, size = v.params.window, xy(v.inputs[0].shape) %}
    {% set rows = window.size[0] if window.taps <= 25 else 1 %}
    vec4 sum = weights[{{ emit.weights.by_channel(v, "bias") }} + at.z];
    int first = {{ emit.weights.by_channel(v, "weights") }} + at.z * {{ weights_each * window.taps }} + HIDDEN_ZERO;
    for (int top = 0; top < {{ window.size[0] }}; top += {{ rows }}) {
        ivec2 corner = {{ under(window, "at.xy", "ivec2(0, top)") }};
    {% for y in range(rows) %}{% for x in range(window.size[1]) %}
        ivec2 pixel{{ y }}_{{ x }} = corner + ivec2({{ x }}, {{ y }}) * {{ xy(window.dilation) }};
        vec4 value{{ y }}_{{ x }} = {{ emit.quad(v.inputs[0]) }}(ivec4(clamp(pixel{{ y }}_{{ x }}, ivec2(0), {{ size }} - 1), {{ quad }}, at.w));
    {% endfor %}{% endfor %}
    {% for y in range(rows) %}{% for x in range(window.size[1]) %}
        value{{ y }}_{{ x }} = mix(vec4(0.0), value{{ y }}_{{ x }}, bvec4(within(pixel{{ y }}_{{ x }}, {{ size }})));
{{ caller("value%d_%d" % (y, x), "first + (top + %d) * %d + %d" % (y, window.size[1], x)) }}
    {% endfor %}{% endfor %}
    }
    return sum;
{% endmacro %}

{% macro depthwise_quad(v) %}
    {% call(value, tap) weighted_window(v, "at.z", 1) %}
        sum = fma({{ value }}, weights[{{ tap }}], sum);
    {% endcall %}
{% endmacro %}

{# A convolution of fewer than four input channels, as at the start of most networks. #}
{% macro direct_quad(v) %}
    {% call(value, tap) weighted_window(v, "0", v.inputs[0].shape[1]) %}
    {% for lane in range(v.inputs[0].shape[1]) %}
        sum = fma(vec4({{ value }}[{{ lane }}]), weights[{{ tap }} + {{ lane * v.params.window.taps }}], sum);
    {% endfor %}
    {% endcall %}
{% endmacro %}
