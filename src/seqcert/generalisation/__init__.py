"""Certificates from a model's own training data."""
