"""Step 1: the cloud's unit, and which way is up."""
