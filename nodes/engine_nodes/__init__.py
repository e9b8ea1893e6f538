"""The built-in nodes. They are registered by entry point, like anyone else's."""
