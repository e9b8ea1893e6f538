# yaml-language-server: $schema=scene.schema.json
# Save this file, spin.py or spotlight.frag while it plays, and see the change at once.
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
          children:
            - name: Spotlight
              type: ShaderNode
              shader: spotlight.frag
              darkness: 0.6  # a uniform of the shader
            - name: Head
              type: FaceFollowerNode
              anchor: head
              children:
                - name: Spin
                  type: Spin
                  script: spin.py
                  speed: 2
                  children:
                    - {name: Crown, type: SpriteNode, texture: crown.png, size: [210, 140], position: [0, -80]}
