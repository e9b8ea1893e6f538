"""A thin layer over OpenGL 4.3. Importing it needs no GL; the first GPU object opens a context."""
