"""The robot's side of mapping: compact observations, kept on disk until the mapper has them for good."""
