version: 1
root:
  name: Source
  type: SourceNode
  children:
    - {name: Clock, type: ClockNode, position: [120, 60]}
