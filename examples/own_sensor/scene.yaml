version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      type: FaceDetectorNode
      children:
        - name: Nearest
          script: nearest.py
          children:
            - name: Tracker
              type: FaceTrackerNode
              children:
                - {name: Crown, type: StickerNode, textures: [crown.png], anchor: head}
