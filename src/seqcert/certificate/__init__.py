"""Results: what a bound claims, on which assumptions, and how that is stored and printed."""
