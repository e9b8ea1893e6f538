{# A convolution as a matrix product. A work group makes a tile of pixels by output quads:

   1. It gathers the tile's weights and inputs into shared memory, computing
      whatever was fused before it.
   2. Each thread multiplies a few pixels by a few quads of weights, over its part of the terms.
   3. The parts are added, and the fused pointwise operations run as the result is stored.

   A term is one tap of the window and one quad of input channels. #}
{% from "shapes.glsl" import xy, grid, under %}
{% set x, window = core.inputs[0], core.params.window %}
{% set height, width = core.shape[2:] %}
{% macro locate(name, pixel) %}
    {% if width % 8 == 0 and height % 4 == 0 and tile.pixels >= 32 and not emit.reads_picture(core) %}
        // Blocks of eight by four pixels share more of their windows than a row does.
        ivec4 {{ name }} = place_of({{ pixel }} >> 5, ivec3({{ width // 8 }}, {{ height // 4 }}, 1));
        {{ name }}.xy = {{ name }}.xy * ivec2(8, 4) + ivec2({{ pixel }} & 7, {{ pixel }} >> 3 & 3);
    {% else %}
        ivec4 {{ name }} = place_of({{ pixel }}, ivec3({{ width }}, {{ height }}, 1));
    {% endif %}
    {% if core.shape[0] == 1 %}
        {{ name }}.w = 0;
    {% endif %}
{% endmacro %}
    const int LANES = {{ tile.lanes }}, COLUMNS = {{ tile.columns }}, PARTS = {{ tile.parts }};
    const int PIXELS_EACH = {{ tile.pixels_each }}, QUADS_EACH = {{ tile.quads_each }};
    const int PIXELS = LANES * PIXELS_EACH, QUADS = COLUMNS * QUADS_EACH;
    const int TERMS = {{ terms }}, CHUNK = {{ tile.chunk }}, SLICES = {{ slices }};
    const int WEIGHTS = {{ emit.packed(core, "weights", tile.quads) }};
    int first_pixel = DIV(group, SLICES) * PIXELS, first_quad = MOD(group, SLICES) * QUADS;
    int lane = MOD(thread, LANES), column = MOD(DIV(thread, LANES), COLUMNS);
    int part = PARTS == 1 ? 0 : DIV(thread, LANES * COLUMNS);

    vec4 sums[PIXELS_EACH * QUADS_EACH];
    for (int n = 0; n < sums.length(); n++) sums[n] = vec4(0.0);
    for (int done = 0; done < TERMS; done += CHUNK) {
        int count = TERMS % CHUNK == 0 ? CHUNK : min(CHUNK, TERMS - done);
        for (int n = thread; n < count * QUADS * 4; n += THREADS)
            scratch[CHUNK * PIXELS + n] = weights[WEIGHTS + 4 * first_quad + MOD(n, QUADS * 4)
                                                  + (done + DIV(n, QUADS * 4)) * SLICES * QUADS * 4];
        for (int n = thread; n < count * PIXELS; n += THREADS) {
            int pixel = min(first_pixel + MOD(PIXELS <= THREADS ? thread : n, PIXELS), {{ core.pixels - 1 }});
            int term = done + DIV(n, PIXELS);
{{ locate("at", "pixel") }}
{% if window.taps == 1 %}
            int tap = 0;
            at.z = term;
{% else %}
            int tap = DIV(term, {{ x.quads }});
            at.z = MOD(term, {{ x.quads }});
{% endif %}
            at.xy = {{ under(window, "at.xy", "ivec2(MOD(tap, %d), DIV(tap, %d))" % (window.size[1], window.size[1])) }};
            vec4 value = vec4(0.0);
            {{ "if (within(at.xy, %s)) " % xy(x.shape) if not emit.stays_inside(core) }}value = {{ emit.quad(x) }}(at);
{% if x.shape[1] % 4 %}
            value = mix(vec4(0.0), value, lessThan(4 * at.z + ivec4(0, 1, 2, 3), ivec4({{ x.shape[1] }})));
{% endif %}
            scratch[n] = value;
        }
        memoryBarrierShared();
        barrier();
        for (int turn = 0; turn < (CHUNK + PARTS - 1) / PARTS; turn++) {
            int term = turn * PARTS + part;
            if ((CHUNK % PARTS != 0 || TERMS % CHUNK != 0) && term >= count) break;
            vec4 values[PIXELS_EACH];
            for (int p = 0; p < PIXELS_EACH; p++) values[p] = scratch[term * PIXELS + p * LANES + lane];
            for (int q = 0; q < QUADS_EACH; q++) for (int channel = 0; channel < 4; channel++) {
                int offset = 4 * (column * QUADS_EACH + q) + channel;
                vec4 weight = scratch[CHUNK * PIXELS + term * QUADS * 4 + offset];
                for (int p = 0; p < PIXELS_EACH; p++)
                    sums[q * PIXELS_EACH + p] = fma(weight, vec4(values[p][channel]), sums[q * PIXELS_EACH + p]);
            }
        }
{% if tile.chunk < terms or tile.parts > 1 %}
        barrier();
{% endif %}
    }

{% if tile.parts > 1 %}
    for (int n = 0; n < sums.length(); n++) scratch[n * THREADS + thread] = sums[n];
    memoryBarrierShared();
    barrier();
    if (part > 0) return;
    for (int other = 1; other < PARTS; other++) for (int n = 0; n < sums.length(); n++)
        sums[n] += scratch[n * THREADS + other * LANES * COLUMNS + thread];
{% endif %}
    for (int p = 0; p < PIXELS_EACH; p++) {
        int pixel = first_pixel + p * LANES + lane;
{{ locate("at", "pixel") }}
        for (int q = 0; q < QUADS_EACH; q++) {
            at.z = first_quad + column * QUADS_EACH + q;
            accumulated = sums[q * PIXELS_EACH + p] + weights[{{ emit.packed(core, "bias", tile.quads) }} + at.z];
            if (pixel < {{ core.pixels }} && at.z < {{ core.quads }})
                later[{{ place }} + index_of(at, {{ grid(core) }})] = {{ emit.quad(result) }}(at);
        }
    }
