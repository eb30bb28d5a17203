"""One reader for each format of static point cloud."""
