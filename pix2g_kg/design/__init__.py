"""Reads an IFC design model into a graph, starting in `reading.py`, and compares a mapped site with it."""
