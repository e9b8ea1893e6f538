"""Running a tree: the clock, feeds, outputs, errors and reading ahead."""
