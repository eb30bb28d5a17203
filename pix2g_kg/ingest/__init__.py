"""One reader per format, each yielding observations."""
