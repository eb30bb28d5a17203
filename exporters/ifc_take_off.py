"""Lists each space of an IFC export with its area and furniture, as any IfcOpenShell script would.

pix2g export site.ifc
python ifc_take_off.py site.ifc
"""

import sys
from collections import Counter

import ifcopenshell
from ifcopenshell.util.element import get_contained, get_pset

model = ifcopenshell.open(sys.argv[1])
for space in model.by_type("IfcSpace"):
    area = get_pset(space, "Qto_SpaceBaseQuantities", "NetFloorArea")
    furniture = Counter(element.ObjectType for element in get_contained(space))
    print(space.Name, space.LongName, f"{area:.1f} m2", dict(furniture), sep="\t")
