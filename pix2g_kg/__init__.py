"""LiDAR and camera data to a building graph."""
