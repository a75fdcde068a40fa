"""Certificates from rows that the model has not seen."""
