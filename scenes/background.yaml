# Blurs the room behind you. Try --set Background.mode=replace --set Background.texture=beach.jpg
version: 1
root:
  name: Source
  type: SourceNode
  source: auto
  children:
    - name: Background
      type: BackgroundNode
      mode: blur
