# Whatever is bright leaves a fading trail.
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - {name: Trails, type: ShaderNode, shader: trails.frag}
