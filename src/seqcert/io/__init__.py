"""Reads users' tables, sequences, chains and models. Frameworks are imported only when needed."""
