"""The geometric branch: points to storeys, rooms, doors and walls."""
