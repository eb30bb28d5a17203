"""Step 5: each room's footprint, floor and ceiling."""
