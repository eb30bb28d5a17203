"""LiDAR and camera data to a building graph."""

import os

# ONNX Runtime reports usage to its makers unless told otherwise before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
