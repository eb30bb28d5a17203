"""Compares a mapped site with its design model. `comparison.py` calls the other modules in turn."""
