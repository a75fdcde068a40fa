"""What every layer needs: refusals, warnings, limits, files, arrays, labels and text."""
