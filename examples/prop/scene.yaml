# Glasses that turn with the head, and a crown that nods with it.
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
            - {name: Glasses, type: MeshNode, model: glasses.glb}
            - {name: Crown, type: StickerNode, textures: [crown.png], anchor: head, follow_pose: true}
