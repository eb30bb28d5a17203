"""Step 7: walls, and the buildings that they make."""
