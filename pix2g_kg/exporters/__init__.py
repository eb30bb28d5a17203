"""One writer per format, each reading only the graph or the stored map."""
