"""Tails, stored rules, the budget, row layouts, codes and complexities."""
