# Turns each face into a sketch, with a model that sees one upright face at a time.
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      type: FaceDetectorNode
      max_size: 640
      children:
        - name: Edges
          type: ModelNode
          model: edges.onnx  # run make_model.py first
          over: faces
          face_scale: 1.3
          children:
            - {name: Sketch, type: ShaderNode, shader: sketch.frag, over: faces, face_scale: 2}
