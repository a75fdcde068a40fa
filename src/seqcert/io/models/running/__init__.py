"""Users' models, run as they are in their own runtimes."""
