{# Shapes and windows as GLSL constants. #}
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
