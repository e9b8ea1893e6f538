"""The preview window, its inspector, and live reload."""
