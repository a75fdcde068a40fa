"""Bounds from training data. A file that lists a `Method` in `METHODS` adds it."""
