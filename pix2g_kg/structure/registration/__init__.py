"""Lays one plan of walls, the source, on another, the target: a map on its design, or a new visit on its site."""
