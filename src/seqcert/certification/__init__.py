"""Chooses methods, splits the failure probability among them, and issues certificates."""
