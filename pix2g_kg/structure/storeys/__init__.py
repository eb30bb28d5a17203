"""Step 2: floors, and the stairs between them."""
