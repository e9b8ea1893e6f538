# Puts a carnival mask on every face, found by UltraFace, which is downloaded on first use.
version: 1
root:
  name: Source
  type: SourceNode
  source: auto
  children:
    - name: Detector
      type: FaceDetectorNode
      model: ultraface-320
      backend: auto
      threshold: 0.7
      children:
        - name: Overlay
          type: SpriteOverlayNode
          texture: mask.png  # bundled; a file beside the scene comes first
          scale: 1.15
