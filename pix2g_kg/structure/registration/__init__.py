"""Lays one plan of walls on another: a map on its design, or a visit on its site."""
