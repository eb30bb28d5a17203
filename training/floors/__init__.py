"""Teaches a linear head to read floor from DINOv2 features, on rendered rooms alone."""
