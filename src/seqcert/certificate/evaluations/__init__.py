"""The result of `evaluate`: its requirements, its stored form and its text."""
