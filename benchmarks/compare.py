"""`pix2g compare` on simulated scans of three public IFC models: registration, room names and change detection.

Each building gets a sample of the edits. Those named as arguments get them all, which takes minutes.
"""

from __future__ import annotations

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import shapely
from scipy.spatial import cKDTree

import pix2g_kg
from benchmarks.design_edits import Edit, apart, possible_edits, write_edited
from benchmarks.measure import DATA, print_table
from pix2g_kg.design.comparing.comparison import Comparison, MappedSite
from pix2g_kg.design.comparing.gaps import Finding
from pix2g_kg.design.reading import read_design
from pix2g_kg.exporters import shapes
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.shapes import footprint

MODELS = {"house": "AC20-FZK-Haus.ifc", "duplex": "duplex.ifc", "institute": "AC20-Institute-Var-2.ifczip"}
SAMPLED_BATCHES = {"house": 6, "duplex": 6, "institute": 4}


def placed(pose: np.ndarray, geometry: shapely.Geometry) -> shapely.Geometry:
    return shapely.transform(geometry, lambda xy: xy @ pose[:2, :2].T + pose[:2, 3])


def true_pose(rooms: list[shapely.Geometry], design: Graph, guess: np.ndarray) -> np.ndarray:
    """The truth file has the model's own spaces in the scan's frame, so their corners give the exact transform."""
    drawn = shapely.get_coordinates([footprint(room) for room in design.labelled("Room")])
    corners = shapely.get_coordinates(rooms)
    pose = guess.copy()
    for reach in (0.1, 0.02, 0.005):
        misses, nearest = cKDTree(drawn).query(corners @ pose[:2, :2].T + pose[:2, 3])
        here, there = corners[misses < reach] @ [1, 1j], drawn[nearest[misses < reach]] @ [1, 1j]
        turn = np.exp(1j * np.angle(np.vdot(here - here.mean(), there - there.mean())))
        shift = there.mean() - turn * here.mean()
        pose[:2] = [[turn.real, -turn.imag, 0, shift.real], [turn.imag, turn.real, 0, shift.imag]]
    if (misses < reach).mean() < 0.7:
        sys.exit("The registration is too far off to pair the corners.")
    return pose


def named_rightly(result: Comparison, truth: list[tuple[shapely.Geometry, float]], pose: np.ndarray) -> int:
    """True rooms whose best mapped room took the name of a space that is part of them."""
    right = 0
    for outline, z in truth:
        level = [match for match in result.matches[0] if abs(match.room["floor_z"] - z) < 0.6]
        best = max(level, key=lambda match: footprint(match.room).intersection(outline).area)
        space = footprint(best.designed)
        right += space.intersection(placed(pose, outline)).area > 0.5 * space.area
    return right


def reports(finding: Finding, edit: Edit) -> bool:
    if finding.element != edit.node.label.lower():
        return False
    if edit.step is None:
        return finding.change == "extra" and edit.outline.dwithin(finding.outline.centroid, 0.15)
    moved = finding.change == "displaced" and abs(finding.metres - 0.2) < 0.07
    return moved and finding.designed is not None and finding.designed["design_id"] == edit.node["design_id"]


def follows(finding: Finding, edit: Edit, design: Graph) -> bool:
    """The doors of a removed wall went with it, so they are rightly extra too."""
    doors = design.targets(edit.node.uid, "HOSTS") if edit.step is None else []
    gone = any(shapes.opening_outline(design, door, 0.1).contains(finding.outline.centroid) for door in doors)
    return gone and (finding.change, finding.element) == ("extra", "door")


def measure(case: str, site: MappedSite, scratch: Path, every: bool) -> list[object]:
    source = DATA / "ifc" / MODELS[case]
    design = read_design(source, "design")
    rooms = json.loads((DATA / "scans" / case / "truth.json").read_text())["rooms"]
    truth = [(shapely.from_wkt(room["footprint"]), room["floor_z"]) for room in rooms]
    result = site.compare(design)
    pose = true_pose([outline for outline, _ in truth], design, result.fits[0].target_from_source)
    match = max(result.matches[0], key=lambda match: match.room["area"])
    hint = f"{match.room.uid}={match.designed['name']}" if len(result.fits) > 1 else None
    elevations = [level["Storey"][0]["elevation"] for level in shapes.levels(design)]
    scanned = {
        level: shapely.union_all([placed(pose, outline) for outline, z in truth if abs(z - elevation) < 0.6])
        for level, elevation in enumerate(elevations)
    }
    batches = apart(possible_edits(design, scanned, np.random.default_rng(0)))
    corners = shapely.get_coordinates([outline for outline, _ in truth])
    count: Counter[str] = Counter()
    worst = 0.0
    for batch in [[], *batches[: None if every else SAMPLED_BATCHES[case]]]:
        write_edited(source, batch, scratch / "edited.ifc")
        edited = site.compare(read_design(scratch / "edited.ifc", "design"), hint)
        error = edited.fits[0].target_from_source - pose
        worst = max(worst, np.hypot(*(corners @ error[:2, :2].T + error[:2, 3]).T).max())
        for edit in batch:
            found = any(storey["level"] == edit.level and reports(f, edit) for storey, f in edited.findings)
            count.update(edits=1, found=found)
            if not found:
                what = "removed" if edit.step is None else f"moved by {edit.step.round(2)}"
                print(
                    f"{case}: missed {edit.node.uid} {what} on level {edit.level}, {edit.outline.bounds}",
                    file=sys.stderr,
                )
        for storey, f in edited.findings:
            true = any(storey["level"] == e.level and (reports(f, e) or follows(f, e, design)) for e in batch)
            count.update(reports=1, false=not true)
            if not true:
                print(
                    f"{case}: false {f.change} {f.element} on level {storey['level']}, {f.outline.bounds}",
                    file=sys.stderr,
                )
    named = named_rightly(result, truth, pose)
    shares = [(named, len(truth)), (count["found"], count["edits"]), (count["false"], count["reports"])]
    return [
        case,
        len(result.fits),
        100 * worst,
        len(result.findings),
        *(f"{a} of {b} ({a / b:.1%})" for a, b in shares),
    ]


def main() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        for case in MODELS:
            pix2g_kg.build(DATA / "scans" / case / "map.laz", db=Path(scratch, case))
            with pix2g_kg.open(Path(scratch, case)) as opened:
                site = MappedSite(opened.graph(), StoredMap(opened.reader.folder).points())
            rows.append(measure(case, site, Path(scratch), case in sys.argv))
    header = "Scan", "Fits that tie", "Worst corner, cm", "Reports with no edit (baseline)", "Rooms named rightly"
    print_table([*header, "Edits reported", "False reports"], rows)


if __name__ == "__main__":
    main()
