"""Scene files: their text, edits to it, and the nodes that it describes."""
