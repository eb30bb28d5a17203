"""Step 3: sweeps, clouds and grids, fused into sparse tiles."""
