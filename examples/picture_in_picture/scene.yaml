# A second source in a corner of the first. Try --set Inset.source=camera:0
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - {name: Inset, type: SourceNode, source: sample}
    - {name: Corner, type: SpriteNode, texture: ../Inset, size: [384, 216], position: [24, 24], pivot: [0, 0]}
