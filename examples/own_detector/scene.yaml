version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      script: yellow_things.py
      model: yellow.onnx
      threshold: 0.5
      children:
        - name: Tracker
          type: FaceTrackerNode
          children:
            - {name: Mask, type: FaceMaskNode, mode: pixelate, shape: box, scale: 1.2}
