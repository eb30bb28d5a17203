"""Generated buildings and sensors, for the demo, training and benchmarks."""
