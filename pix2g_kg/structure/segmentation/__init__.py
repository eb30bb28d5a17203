"""Step 4: which cells are room, wall and doorway."""
