"""Step 6: doors and windows."""
