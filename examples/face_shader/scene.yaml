version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      type: FaceDetectorNode
      children:
        - name: Lens
          type: ShaderNode
          shader: bulge.frag
          over: faces
          face_scale: 1.8
