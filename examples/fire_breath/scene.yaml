# Open your mouth to breathe fire. The shader reads how far; the script hears when.
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      type: FaceDetectorNode
      max_size: 320
      threshold: 0.5
      children:
        - name: Mesh
          type: FaceMeshNode
          children:
            - {name: Fire, type: ShaderNode, shader: fire.frag, over: faces, face_scale: 3}
    - name: Counter
      script: counter.py
      mesh: "%Mesh"
      text: Open your mouth
      position: [30, 24]
      pivot: [0, 0]
