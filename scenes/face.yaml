# Puts a carnival mask on every face.
version: 1
root:
  name: Source
  type: SourceNode
  source: auto
  children:
    - name: Detector
      type: FaceDetectorNode
      model: builtin
      max_size: 320  # quick with no GPU; raise it for far faces, or 0 for full size
      backend: auto
      threshold: 0.7
      children:
        - name: Overlay
          type: SpriteOverlayNode
          texture: mask.png  # bundled; a file beside the scene comes first
          scale: 1.15
