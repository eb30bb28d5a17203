"""Made `sites.tar.xz`: five small sites of storage format 1, their inputs, and what that release said about them.

Run it in an empty folder, with a checkout of commit a048b20 as the only entry of PYTHONPATH.
"""

import json
import tarfile
from pathlib import Path

import numpy as np
from pix2g_kg.schema.corrections import Delete, Merge, NoGo, Rename

import pix2g_kg
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from tests.mapping.floors import room_at, scans, write_map
from tests.structure.clouds import DOORS, ROOMS, storey


def write_log(path):
    """The front half of each scan, facing east and then west."""
    lines = []
    for scan in scans(3, [0, 1]):
        ranges, (x, y) = np.linalg.norm(scan.points, axis=1), scan.map_from_sensor[:2, 3]
        for yaw in (0, 180):
            half = " ".join(f"{metres:.2f}" for metres in np.roll(ranges, 90 - yaw)[:180])
            pose = f"{x:.2f} {y:.2f} {np.radians(yaw):.5f}"
            lines.append(f"FLASER 180 {half} {pose} {pose} {scan.time + yaw / 1800:.2f} robot 0\n")
    path.write_text("".join(lines))


def correct(name, *corrections):
    with pix2g_kg.live(name) as mapper:
        for correction in corrections:
            mapper.correct(correction)


def answers(name):
    with pix2g_kg.open(name) as site:
        graph = site.graph()
        rooms = sorted(room.uid for room in graph.labelled("Room") if graph.targets(room.uid, "LEADS_TO"))
        return {
            "nodes": {uid: node.props for uid, node in graph.nodes.items()},
            "edges": sorted(graph.edges),
            "history": [len(site.reader.frozen(at_seq=seq).graph().nodes) for seq in range(1, graph.seq + 1)],
            "route": [rooms[0], rooms[-1], site.route(rooms[0], rooms[-1])["length"]] if rooms else None,
            "frontiers": len(site.unexplored(limit=1000)["frontiers"]),
        }


graph = pix2g_kg.build(write_map(Path("input")), db="map").graph
with pix2g_kg.open("map") as site:
    site.export("input/design.ifc")
first, second, third = (room_at(graph, x, 5).uid for x in (3, 7, 11))
correct("map", Rename(uid=first, name="Lab"), Merge(uids=(second, third)))

graph = pix2g_kg.build("input/design.ifc", db="design").graph
correct("design", Rename(uid=room_at(graph, 3, 5).uid, name="Lab"))

write_log(Path("input/run.log"))
graph = pix2g_kg.build("input/run.log", db="log", online=True).graph
correct("log", Rename(uid=room_at(graph, 3, 5).uid, name="Lab"))

np.savetxt("input/cloud.xyz", storey(ROOMS, DOORS)[::6], "%.2f")
settings = pix2g_kg.Settings(crs="EPSG:25832", units="m")
graph = pix2g_kg.build("input/cloud.xyz", db="cloud", settings=settings).graph
correct("cloud", Rename(uid=room_at(graph, 3, 3).uid, name="Lab"), NoGo(uid=room_at(graph, 6, 3).uid, closed=False))

with pix2g_kg.live("camera") as mapper:
    for observation in walk(make_office(3, 1, 4), 3, duration=14, scan_rate=1, frame_rate=3, azimuths=300):
        mapper.observe(observation)
    mapper.flush()
    graph = mapper.folder.graph()
correct("camera", Rename(uid=graph.labelled("Room")[0].uid, name="Lab"), Delete(uid=graph.labelled("Object")[0].uid))

names = "map", "log", "cloud", "camera", "design"
Path("answers.json").write_text(json.dumps({name: answers(name) for name in names}))
with tarfile.open("sites.tar.xz", "w:xz") as archive:
    for name in ("answers.json", "input", *(f"{name}/site.sqlite" for name in names)):
        archive.add(name)
