"""The camera branch: detections to objects, scenes and room types."""
