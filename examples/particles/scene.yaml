version: 1
root:
  name: Fountain
  script: fountain.py
