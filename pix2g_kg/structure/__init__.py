"""The geometric branch: points to storeys, rooms, doors and walls."""

import warnings

# GEOS divides by zero on its way to the right mitre between parallel edges, and NumPy reports the flag that this sets.
warnings.filterwarnings("ignore", "(divide by zero|invalid value) encountered in buffer", RuntimeWarning, "shapely")
