{# A work group makes a tile of pixels, for a slice of the output quads. In each round:

   1. The weights for a chunk of input quads, and the patch of input under the tile, go into shared
      memory. Whatever was fused before the convolution is computed on the way.
   2. The next round's loads are started.
   3. Each thread multiplies a column of pixels by a few quads of weights, for its part of the terms.
      A term is one input quad and one column of the window, so the window's rows share their loads.

   Then the parts are added, and the fused pointwise operations run as the result is stored.
   In half precision an input quad is two, packed; each round's sum is added to a float one. #}
{% from "shapes.glsl" import xy, grid, add_parts %}
{% set x, window, layer = core.inputs[0], core.params.window, tile.layer %}
{% set height, width = core.shape[2:] %}
{% set pixels, quads, halves = range(tile.pixels_each), range(tile.quads_each), range(1 + layer.half) %}
{% set weight_loads = range(0, tile.shared_weights, threads) %}
{% set input_loads = range(0, tile.shared_inputs, threads) if tile.prefetches else [] %}
{# A bare load is not waited for until it is used, so it can be in flight for a whole round. #}
{% set only_loads = emit.only_loads(x) and x.shape[1] % 4 == 0 %}
{% set blocks = width % 8 == 0 and height % 4 == 0 and not tile.prefetches and tile.shared_inputs >= 32 * tile.chunk %}

{# Declares `at` for the place `offset` from the tile's corner, and whether that is `real`.
   Places are clamped and values then masked, since a branch would keep loads from overlapping. #}
{% macro locate(offset) %}
    {% if layer.flat %}
        int pixel = corner.x + ({{ offset }}).y * ACROSS + ({{ offset }}).x;
        bool real = {{ "true" if core.pixels % (tile.lanes * tile.pixels_each) == 0 else "pixel < %d" % core.pixels }};
        pixel = min(pixel, {{ core.pixels - 1 }});
        {% if blocks %}
        // Blocks of eight by four pixels share more of a fused window than a row does.
        ivec4 at = place_of(pixel >> 5, ivec3({{ width // 8 }}, {{ height // 4 }}, 1));
        at.xy = at.xy * ivec2(8, 4) + ivec2(pixel & 7, pixel >> 3 & 3);
        {% else %}
        ivec4 at = place_of(pixel, ivec3({{ width }}, {{ height }}, 1));
        {% endif %}
    {% else %}
        ivec4 at = ivec4(corner.xy + {{ offset }}, corner.zw);
        bool real = all(lessThan(at.xy, {{ xy(core.shape) }}));
        at.xy = min(at.xy, {{ xy(core.shape) }} - 1);
    {% endif %}
    {% if core.shape[0] == 1 %}
        at.w = 0;
    {% endif %}
{% endmacro %}

{# Element `n` of a round's patch, into `name`0 and, in half precision, `name`1. #}
{% macro gather(name, round) %}
    {% set each = x.quads // layer.groups %}
        ivec4 spot = place_of(n, ivec3({{ xy(tile.patch) }}, CHUNK + THREADS));
    {% if layer.flat %}
{{ locate("spot.xy") }}
    {% else %}
        ivec4 at = ivec4(corner.xy * {{ xy(window.stride) }} - {{ xy(window.before) }} + spot.xy, corner.zw);
        bool real = within(at.xy, {{ xy(x.shape) }});
    {% endif %}
    {% for h in halves %}
        {{ "int " if loop.first }}quad = ({{ round }} * CHUNK + spot.z) * {{ halves | length }} + {{ h }};
        {% if only_loads %}
        at.z = family * {{ each }} + quad;
        {{ name }}{{ h }} = vec4(0.0);
        if (real && n < INPUTS && quad < {{ each }}) {{ name }}{{ h }} = {{ emit.quad(x) }}(at);
        {% else %}
        at.xyz = ivec3(clamp(at.xy, ivec2(0), {{ xy(x.shape) }} - 1), family * {{ each }} + min(quad, {{ each - 1 }}));
        {{ name }}{{ h }} = only_channels({{ emit.quad(x) }}(at), quad, real ? {{ x.shape[1] // layer.groups }} : 0, vec4(0.0));
        {% endif %}
    {% endfor %}
{% endmacro %}
{% macro shared_form(name) %}{{ "in_halves(%s0, %s1)" % (name, name) if layer.half else name ~ 0 }}{% endmacro %}

{% macro load_weights(round) %}
    {% for first in weight_loads %}
    {{ "if (thread < %d) " % (tile.shared_weights - first) if first + threads > tile.shared_weights }}weight{{ first }} = weights[first_weight + {{ round }} * WEIGHTS + {{ first }}];
    {% endfor %}
{% endmacro %}
{% macro load_inputs(round) %}
    {% for first in input_loads %}
    {
        int n = thread + {{ first }};
{{ gather("input%d_" % first, round) }}
    }
    {% endfor %}
{% endmacro %}

{# Runs the fused operations on `accumulated`, for result `number` of this thread. #}
{% macro finish(number, pixel, quad, wanted) %}
{{ locate("ivec2(MOD(lane, ACROSS), DIV(lane, ACROSS) * PIXELS_EACH + %s)" % pixel) }}
        at.z = first_quad + column * QUADS_EACH + {{ quad }};
        real = real && {{ wanted }} && at.z < (family + 1) * {{ layer.outputs }};
        at.z = min(at.z, {{ core.quads - 1 }});
        done{{ number }} = {{ emit.quad(result) }}(at);
        place{{ number }} = real ? {{ place }} + index_of(at, {{ grid(core) }}) : -1;
{% endmacro %}

    const int ACROSS = {{ tile.across }}, LANES = {{ tile.lanes }}, COLUMNS = {{ tile.columns }}, PARTS = {{ tile.parts }};
    const int PIXELS_EACH = {{ tile.pixels_each }}, QUADS_EACH = {{ tile.quads_each }}, SHARERS = LANES * COLUMNS;
    const int CHUNK = {{ tile.chunk }}, ROUNDS = {{ tile.rounds }}, SLICES = {{ tile.slices }};
    const int INPUTS = {{ tile.shared_inputs }}, WEIGHTS = {{ tile.shared_weights }};
    const ivec2 PATCH = {{ xy(tile.patch) }};
    int slice = MOD(group, SLICES);
    int family = {{ "DIV(slice, SLICES / %d)" % layer.groups if layer.groups > 1 else 0 }};  // the convolution's own group
    int first_quad = family * {{ layer.outputs }} + MOD(slice, SLICES / {{ layer.groups }}) * COLUMNS * QUADS_EACH;
{% if layer.flat %}
    ivec4 corner = ivec4(DIV(group, SLICES) * LANES * PIXELS_EACH, 0, 0, 0);
{% else %}
    ivec4 corner = place_of(DIV(group, SLICES), ivec3({{ xy(tile.tiles) }}, 1)) * ivec4({{ xy(tile.extent) }}, 0, {{ (core.shape[0] > 1) | int }});
{% endif %}
    int lane = MOD(thread, LANES), column = MOD(DIV(thread, LANES), COLUMNS);
    int part = PARTS == 1 ? 0 : DIV(thread, SHARERS);
    bool multiplies = SHARERS * PARTS == THREADS || thread < SHARERS * PARTS;

    int first_weight = {{ emit.weights.tiled(core, tile) }} + slice * ROUNDS * WEIGHTS + thread;
{% for first in weight_loads %}
    vec4 weight{{ first }} = vec4(0.0);
{% endfor %}
{{ load_weights(0) }}
{% for q in quads %}
    vec4 bias{{ q }} = vec4(0.0);
    if (part == 0) bias{{ q }} = weights[{{ emit.weights.by_channel(core, "bias") }} + min(first_quad + column * QUADS_EACH + {{ q }}, {{ core.quads - 1 }}) + HIDDEN_ZERO];
    vec4 {% for p in pixels %}sum{{ q }}_{{ p }} = bias{{ q }}{{ ";" if loop.last else ", " }}{% endfor %}

{% endfor %}
    {{ wait }}
{% for first in input_loads %}{% for h in halves %}
    vec4 input{{ first }}_{{ h }};
{% endfor %}{% endfor %}
{{ load_inputs(0) }}

    for (int round_ = 0; round_ < ROUNDS{{ " + HIDDEN_ZERO" if tile.rounds > 1 }}; round_++) {
{% if not tile.prefetches %}
        for (int n = thread; n < INPUTS; n += THREADS) {
            vec4 value0, value1;
{{ gather("value", "round_") }}
            share(n, {{ shared_form("value") }});
        }
{% endif %}
{% for first in weight_loads %}
        if (thread < WEIGHTS - {{ first }}) share(INPUTS + {{ first }} + thread, weight{{ first }});
{% endfor %}
{% for first in input_loads %}
        if (thread < INPUTS - {{ first }}) share({{ first }} + thread, {{ shared_form("input%d_" % first) }});
{% endfor %}
        barrier();
{% if tile.rounds > 1 %}
        if (round_ + 1 < ROUNDS) {
{{ load_weights("(round_ + 1)") }}{{ load_inputs("(round_ + 1)") }}
        }
{% endif %}
{% set sum = "halves" if layer.half else "sum" %}
{% for q in quads if layer.half %}{% for p in pixels %}
        Halves halves{{ q }}_{{ p }} = no_halves();
{% endfor %}{% endfor %}
        if (multiplies) for (int turn = 0; turn < {{ tile.turns }}{{ " + HIDDEN_ZERO" if tile.turns > 1 and tile.turns * tile.sums * window.size[0] > 8 }}; turn++) {
            int term = turn * PARTS + part;
            int top = DIV(term, {{ window.size[1] }}) * PATCH.x * PATCH.y + MOD(term, {{ window.size[1] }})
                      + DIV(lane, ACROSS) * PIXELS_EACH * {{ window.stride[0] }} * PATCH.x + MOD(lane, ACROSS) * {{ window.stride[1] }};
            int first = INPUTS + turn * {{ window.size[0] }} * QUADS_EACH * 4 * PARTS * COLUMNS + DIV(thread, LANES);
{% for row in range(tile.run) %}
            vec4 under{{ row }} = shared_quad(top + {{ row }} * PATCH.x);
{% endfor %}
            mat4 matrix;
{% for y in range(window.size[0]) %}{% for q in quads %}
            matrix = shared_matrix(first + {{ (y * tile.quads_each + q) * 4 }} * PARTS * COLUMNS, PARTS * COLUMNS);
    {% for p in pixels %}
            add_product({{ sum }}{{ q }}_{{ p }}, matrix, under{{ p * window.stride[0] + y }}{{ ", %d" % x.shape[1] if not layer.half }});
    {% endfor %}
{% endfor %}{% endfor %}
        }
{% for q in quads if layer.half %}{% for p in pixels %}
        sum{{ q }}_{{ p }} += total_of(halves{{ q }}_{{ p }});
{% endfor %}{% endfor %}
{% if tile.rounds > 1 or tile.parts > 1 %}
        barrier();
{% endif %}
    }

{% set at_once = tile.quads_at_once if tile.parts > 1 else 1 %}
{% for first_q in quads[::at_once] %}
    {% set results = tile.lanes * tile.columns * tile.pixels_each * at_once %}
    {% set numbers = range(0, results, threads) if tile.parts > 1 else pixels %}
    {
    {% if tile.parts > 1 %}
        {{ "barrier();" if first_q }}
        {% for q in range(at_once) %}{% for p in pixels %}
        if (multiplies) share(part * {{ results }} + {{ q * tile.pixels_each + p }} * SHARERS + MOD(thread, SHARERS), sum{{ first_q + q }}_{{ p }});
        {% endfor %}{% endfor %}
        barrier();
        if (thread < {{ results }}) {
    {% else %}
        if (multiplies) {
    {% endif %}
    {% for number in numbers %}
        vec4 done{{ number }};
        int place{{ number }};
        {
        {% if tile.parts > 1 %}
        int n = min(thread + {{ number }}, {{ results - 1 }}), lane = MOD(n, LANES), column = MOD(DIV(n, LANES), COLUMNS);
        accumulated = shared_quad(n);
{{ add_parts("accumulated", "Add", "n", results, tile.parts) }}
{{ finish(number, "MOD(DIV(n, SHARERS), PIXELS_EACH)", "%d + DIV(n, SHARERS * PIXELS_EACH)" % first_q, "thread < %d" % (results - number)) }}
        {% else %}
        accumulated = sum{{ first_q }}_{{ number }};
{{ finish(number, number, first_q, "true") }}
        {% endif %}
        }
    {% endfor %}
    {% for number in numbers %}
        if (place{{ number }} >= 0) later[place{{ number }}] = done{{ number }};
    {% endfor %}
        }
    }
{% endfor %}
