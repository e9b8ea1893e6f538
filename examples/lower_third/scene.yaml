# A name slides in, stays and leaves. Enter shows it again. Try --set Name.text=Hello
version: 1
root:
  name: Source
  type: SourceNode
  children:
    - name: LowerThird
      script: lower_third.py
      children:
        - name: Name
          type: TextNode
          text: Your name
          pivot: [0, 1]
          outline: 0
          background: "#14213d"
          padding: 18
        - name: Role
          type: TextNode
          text: And a line — in español, Ελληνικά or українська
          size: 26
          width: 620
          align: left
          pivot: [0, 0]
          color: "#14213d"
          outline: 0
          background: "#fca311"
          padding: 18
