"""Exit search: where a robot should go next, and a simulator to try it in."""
