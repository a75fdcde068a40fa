"""How rows depend on each other: not at all, within groups, or less and less with distance."""
