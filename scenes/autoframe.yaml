# A virtual camera operator. Click a face to follow it, and elsewhere to frame the group.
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
          memory: 2
          children:
            - name: Camera
              type: AutoFrameNode
              follow: group
