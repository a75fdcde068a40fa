"""Sequences and feature rows, with their labels."""
