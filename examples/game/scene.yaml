# Catch the falling crowns with your nose. Enter starts again.
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: Detector
      type: FaceDetectorNode
      children:
        - name: Player
          type: FaceFollowerNode
          anchor: nose
          children:
            - {name: Paddle, type: SpriteNode, size: [260, 16], color: "#2ec4c9"}
    - name: Game
      script: game.py
      player: "%Player"
      children:
        - {name: Timer, type: TimerNode, wait: 0.6}
        - {name: Score, type: TextNode, position: [30, 24], pivot: [0, 0], text: "0"}
        - {name: Chime, type: SoundNode, file: chime.wav, volume: 0.6}
