# Hides every face. It would rather mask a tree than miss a person.
version: 1
root:
  name: Source
  type: SourceNode
  source: auto
  children:
    - name: Detector
      type: FaceDetectorNode
      model: auto  # builtin-large for photos, builtin for video
      threshold: 0.55
      small_threshold: 0.13
      thorough: true
      children:
        - name: Tracker
          type: FaceTrackerNode
          children:
            - name: Mask
              type: FaceMaskNode
              mode: blur
              padding: 0
