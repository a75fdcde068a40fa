"""Models from files and from live objects."""
