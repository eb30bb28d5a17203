"""The bands of height that several steps look at, as masks for `TopDown.columns`. Heights are above the floor."""

from pix2g_kg.structure.topdown import band

UNDERFOOT = band(-0.25, 0.15)
"""The floor, with its noise and its drift."""
BODY = band(0.25, 1.75)
"""What a walker would bump into."""
UP_TO_LINTEL = band(0.25, 1.95)
"""All the height of a doorway, and of somebody who passes through it."""
EYE_LEVEL = band(1.25, 1.75)
"""Doors and nearly all windows are open here."""
CEILING = band(2.25, 5.55)
"""Above doors and cupboards."""
