version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      type: FaceDetectorNode
      children:
        - name: Tracker
          type: FaceTrackerNode
          children:
            - {name: Mask, script: smiley.py}
