"""Speed, accuracy and soak runs. Each module runs as `python -m benchmarks.<name>`."""
