"""What a person adds to, or takes from, what a scene hides in one piece of footage."""
