"""What every certificate is made of and must pass, from held-out rows or from training data."""
