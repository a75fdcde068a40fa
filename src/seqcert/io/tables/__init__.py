"""Tables, and what they hold: predictions, chains and automata."""
