"""Builds the public maps and checks each export with other people's tools. It takes half an hour.

`python -m benchmarks.validation [PART_OF_A_PATH...]` picks inputs. Each IFC goes through the EXPRESS rules, our IDS,
two mesh readers and back into a graph; the Turtle goes through our SHACL shapes.
"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import ifcopenshell
import pyshacl
from ifcopenshell.util.element import get_pset

import pix2g_kg
from benchmarks.measure import DATA, print_table
from pix2g_kg.design.reading import read_design
from pix2g_kg.exporters.formats import IFC_SCHEMAS, export
from pix2g_kg.exporters.global_ids import global_ids
from pix2g_kg.schema.graph import Graph
from tests.exporters import ifc_checks

INPUTS = ("rooms/*/*/map.yaml", "ros_maps/**/*.yaml", "clouds/*", "scans/*/map.laz", "laser/*", "ifc/*")
SHAPES = ifc_checks.IDS.with_name("shapes.ttl")


def round_trip(graph: Graph, path: Path) -> tuple[int, float]:
    """Rooms, doors and connections that came or went, and the worst change of area in per cent."""
    read = read_design(path, "read")
    ids = [
        global_ids(graph),
        {uid: n.props.get("design_id") for uid, n in read.nodes.items()},
    ]
    ways = ("CONNECTS", "LEADS_TO")
    facts = [
        {names[node.uid] for node in each.labelled("Room") + each.labelled("Door")}
        | {(names[start], kind, names[end]) for start, kind, end in each.edges if kind in ways}
        for each, names in zip((graph, read), ids, strict=True)
    ]
    areas = {room["design_id"]: room["area"] for room in read.labelled("Room")}
    changes = [abs(areas.get(ids[0][room.uid], 0) / room["area"] - 1) for room in graph.labelled("Room")]
    return len(facts[0] ^ facts[1]), 100 * max(changes)


def check(graph: Graph, path: Path) -> dict[str, float]:
    model = ifcopenshell.open(path)
    errors = ifc_checks.rule_errors(path) + ifc_checks.ids_failures(model)
    meshes, second = ifc_checks.meshes(model), ifc_checks.web_ifc_volumes(path)
    errors += [f"no mesh: {e}" for e in model.by_type("IfcProduct") if e.Representation and e.GlobalId not in meshes]
    wanted = [element for kind in ("IfcSpace", "IfcWall", "IfcDoor") for element in model.by_type(kind)]
    errors += [f"no web-ifc mesh: {element}" for element in wanted if not second.get(element.GlobalId)]
    net = {wall.GlobalId: get_pset(wall, "Qto_WallBaseQuantities", "NetVolume") for wall in model.by_type("IfcWall")}
    volumes = [abs(ifc_checks.volume(*meshes[guid]) / net[guid] - 1) for guid in net if guid in meshes]
    for error in errors[:5]:
        print(error[:300], file=sys.stderr)
    lost, area = round_trip(graph, path)
    return {"errors": len(errors), "volume": 100 * max(volumes, default=0), "lost": lost, "area": area}


def rows(scratch: Path) -> Iterator[list[object]]:
    sources = [source for pattern in INPUTS for source in sorted(DATA.glob(pattern))]
    for source in (s for s in sources if not sys.argv[1:] or any(part in str(s) for part in sys.argv[1:])):
        graph = pix2g_kg.build(source, db=scratch / "site", replace=True).graph
        worst: Counter[str] = Counter()
        for schema in IFC_SCHEMAS:
            worst |= Counter(check(graph, export(graph, scratch / "site.ifc", schema=schema)[0]))
        conforms = pyshacl.validate(str(export(graph, scratch / "site.ttl")[0]), shacl_graph=str(SHAPES))[0]
        counts = (len(graph.labelled(label)) for label in ("Room", "Wall"))
        yield [
            source.relative_to(DATA),
            *counts,
            *(worst[key] for key in ("errors", "volume", "lost", "area")),
            conforms,
        ]


def main() -> None:
    header = (
        "Input",
        "Rooms",
        "Walls",
        "IFC errors",
        "Worst wall volume, %",
        "Lost on reading",
        "Worst area, %",
        "SHACL",
    )
    with tempfile.TemporaryDirectory() as scratch:
        print_table(header, rows(Path(scratch)))


if __name__ == "__main__":
    main()
