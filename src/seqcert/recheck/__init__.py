"""Re-checks a saved certificate: from its terms, and from scratch if its inputs are given."""
