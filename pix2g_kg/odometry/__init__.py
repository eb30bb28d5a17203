"""Poses for input that has none."""
