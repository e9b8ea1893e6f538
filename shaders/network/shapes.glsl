{# Shapes and windows as GLSL constants, and other pieces that the templates share. #}
{% macro xy(pair) %}ivec2({{ pair[-1] }}, {{ pair[-2] }}){% endmacro %}
{% macro grid(v) %}ivec3({{ v.nchw[3] }}, {{ v.nchw[2] }}, {{ v.quads }}){% endmacro %}

{# The input pixel under tap `tap` of the window of output pixel `pixel`. #}
{% macro under(window, pixel, tap) -%}
{{ pixel }} * {{ xy(window.stride) }} + {{ tap }} * {{ xy(window.dilation) }} - {{ xy(window.before) }}
{%- endmacro %}

{# The row-major index of channel `channel` at the place `at`. #}
{% macro flat_index(v, channel) -%}
index_of(ivec4(at.xy, min({{ channel }}, {{ v.nchw[1] - 1 }}), at.w), ivec3({{ xy(v.nchw) }}, {{ v.nchw[1] }}))
{%- endmacro %}

{# Where term `term` of element `i` of a reduction lies in its input. #}
{% macro term_index(v, term) -%}
(DIV(i, {{ v.params.inner }}) * {{ v.params.count }} + {{ term }}) * {{ v.params.inner }} + MOD(i, {{ v.params.inner }})
{%- endmacro %}

{# Folds the other parts of a sum, which lie `step` apart in shared memory after `first`, into `total`. #}
{% macro add_parts(total, combine, first, step, parts) %}
    {% set rest = (parts - 1) % 16 %}
    {% for other in range(1, rest + 1) %}
        {{ total }} = {{ combine }}({{ total }}, shared_quad({{ first }} + {{ other * step }}));
    {% endfor %}
    {% if parts > 16 %}
        for (int other = {{ rest + 1 }}; other < {{ parts }}; other += 16) {
        {% for n in range(16) %}
            {{ total }} = {{ combine }}({{ total }}, shared_quad({{ first }} + (other + {{ n }}) * {{ step }}));
        {% endfor %}
        }
    {% endif %}
{% endmacro %}
