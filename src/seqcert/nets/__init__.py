"""Models as read-only arrays, and one blocked pass that runs them in any arithmetic."""
