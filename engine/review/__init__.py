"""`engine review`: a window in which a person checks what a scene hides, and corrects it."""
