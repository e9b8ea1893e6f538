# Draws the 3D mesh of every face.
version: 1
root:
  name: Source
  type: SourceNode
  source: auto
  children:
    - name: Detector
      type: FaceDetectorNode
      model: builtin
      max_size: 320  # quick with no GPU; raise it for far faces, or 0 for full size
      threshold: 0.5  # the mesh turns down what is no face
      children:
        - name: Mesh
          type: FaceMeshNode
          max_faces: 8
          children:
            - name: Paint
              type: FacePaintNode  # for face paint, give it a texture
              color: "#5ff2e0"
              opacity: 0.7
