"""Floor in a single colour image."""
