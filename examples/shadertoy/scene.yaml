# A shader as Shadertoy has it. iChannel0 is the picture.
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - {name: Toy, type: ShaderNode, shader: ripples.glsl}
