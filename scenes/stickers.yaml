# Gives each person a crown, their own glasses and a label.
version: 1
root:
  name: Source
  type: SourceNode
  source: auto
  children:
    - name: Detector
      type: FaceDetectorNode
      model: builtin
      max_size: 640
      children:
        - name: Tracker
          type: FaceTrackerNode
          hold: 0.2
          memory: 1
          children:
            - name: Glasses
              type: StickerNode
              textures: [sunglasses.png, hearts.png, spectacles.png]
              anchor: eyes
              scale: 1.15
            - name: Crown
              type: StickerNode
              textures: [crown.png]
              anchor: head
              offset: [0, -0.2]
            - name: Labels
              type: FaceLabelNode
