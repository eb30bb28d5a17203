"""Simulated missions through online mode, scored against the simulator's truth.

python -m benchmarks.missions [--seeds 10] [--first-seed 0]
"""

from __future__ import annotations

import argparse
import math
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator
from statistics import mean, median

import numpy as np

from benchmarks.measure import print_table
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.schema.observations import Frame, Observation, Scan
from pix2g_kg.schema.pinhole import depth_points
from pix2g_kg.schema.transforms import moved
from pix2g_kg.semantics.point_labels import Labeller
from pix2g_kg.semantics.view import View
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.scoring import class_ious, match_objects, match_rooms, offices_with_chairs
from pix2g_kg.simulation.world import World
from pix2g_kg.store.folder import SiteFolder


class MergeByCentres:
    """The baseline: each detection is the median of the points in its box, and near ones of a class are merged."""

    def __init__(self) -> None:
        self.groups: dict[str, list[tuple[np.ndarray, int]]] = {}

    def watch(self, observations: Iterable[Observation]) -> Iterator[Observation]:
        scans: deque[np.ndarray] = deque(maxlen=3)
        for observation in observations:
            if isinstance(observation, Scan):
                scans.append(moved(observation.map_from_sensor, observation.points[::3]))
            elif isinstance(observation, Frame) and observation.detections:
                self.see(View(observation, np.concatenate(scans)))
            yield observation

    def see(self, view: View) -> None:
        for detection in view.frame.detections or ():
            left, top, right, bottom = detection.box
            inside = view.offsets[(view.u > left) & (view.u < right) & (view.v > top) & (view.v < bottom)]
            if len(inside):
                centre, groups = np.median(inside, axis=0) + view.eye, self.groups.setdefault(detection.label, [])
                near = [i for i, (total, count) in enumerate(groups) if math.dist(total / count, centre) < 0.6]
                total, count = groups.pop(near[0]) if near else (np.zeros(3), 0)
                groups.append((total + centre, count + 1))

    def graph(self) -> Graph:
        kept = [(label, total / count) for label, groups in self.groups.items() for total, count in groups if count > 2]
        return Graph(
            Node("Object", {"uid": str(number), "type": label, **dict(zip("xyz", centre, strict=True))})
            for number, (label, centre) in enumerate(kept)
        )


def mapped(observations: Iterable[Observation]) -> Graph:
    with tempfile.TemporaryDirectory() as path, SiteFolder.open(path, write=True) as folder:
        mapper = Mapper(folder)
        for observation in observations:
            mapper.observe(observation)
        mapper.flush()
        return mapper.graph


def object_scores(runs: list[tuple[World, Graph]]) -> tuple[float, float]:
    """F1, and the median error of the centres in centimetres."""
    errors = [match.error for world, graph in runs for match in match_objects(world, graph)]
    both = sum(len(world.objects) + len(graph.labelled("Object")) for world, graph in runs)
    return 200 * len(errors) / both, 100 * median(errors)


def room_scores(runs: list[tuple[World, Graph]]) -> tuple[float, float, float]:
    """Percentages: rooms on which the answer is right, rooms of the right type, and objects in the right room.

    A true room that was not found is wrong, and so is a room in the answer that matches no true one.
    """
    answers, types, homes = [], [], []
    for world, graph in runs:
        rooms, truth = match_rooms(world, graph), offices_with_chairs(world)
        parents = (graph.parent(thing.uid) for thing in graph.labelled("Object") if thing["type"] == "chair")
        answer = {room.uid for room in parents if room and room.label == "Room" and room["type"] == "office"}
        for index, room in enumerate(world.rooms):
            answers.append(index in rooms and (rooms[index].uid in answer) == (index in truth))
            types.append(index in rooms and rooms[index]["type"] == room.type)
        answers += [False] * len(answer - {room.uid for room in rooms.values()})
        homes += [
            graph.parent(m.node.uid) == rooms.get(world.objects[m.thing].room) for m in match_objects(world, graph)
        ]
    return 100 * mean(answers), 100 * mean(types), 100 * mean(homes)


def label_scores(seeds: range) -> tuple[float, float]:
    """Mean IoU over pixels, and over points 5 cm apart, of a storey mapped with a depth camera alone."""
    pixels, voxels = [], []
    for seed in seeds:
        world, truth = make_office(seed, storeys=1), dict[int, np.ndarray]()
        labeller = Labeller(mapped(walk(world, seed, scan_rate=0, depth=True)))
        points, pairs = [], []
        for frame in walk(world, seed + 1, scan_rate=0, frame_rate=0.3, depth=True, labels=truth):
            assert isinstance(frame, Frame) and frame.depth is not None
            known = frame.depth > 0
            points.append(moved(frame.map_from_camera, depth_points(frame.depth, frame.intrinsics)[known]))
            true_codes = np.zeros(known.shape, np.uint8)
            for name in np.unique(truth[frame.seq][known]):
                true_codes[truth[frame.seq] == name] = labeller.names.index(name)
            pairs.append(np.stack([true_codes[known], labeller.pixels(frame)[known]], axis=1))
        cells = (np.concatenate(points) // 0.05).astype(np.int64) @ [1 << 40, 1 << 20, 1]
        pixels.append(np.concatenate(pairs))
        voxels.append(pixels[-1][np.unique(cells, return_index=True)[1]])
    by_pixel, by_voxel = (100 * mean(class_ious(*np.concatenate(pairs).T).values()) for pairs in (pixels, voxels))
    return by_pixel, by_voxel


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--first-seed", type=int, default=0)
    options = parser.parse_args()
    seeds = range(options.first_seed, options.first_seed + options.seeds)
    ours, theirs = [], []
    for seed in seeds:
        world, baseline = make_office(seed), MergeByCentres()
        ours.append((world, mapped(baseline.watch(walk(world, seed)))))
        theirs.append((world, baseline.graph()))
    (f1, error), (baseline_f1, baseline_error) = object_scores(ours), object_scores(theirs)
    answers, types, homes = room_scores(ours)
    by_pixel, by_voxel = label_scores(seeds[: (len(seeds) + 2) // 3])
    rooms, objects = (sum(len(getattr(world, part)) for world, _ in ours) for part in ("rooms", "objects"))
    print(f"Simulated: {len(seeds)} two-storey offices, {rooms} rooms, {objects} objects.\n")
    print_table(
        ["Measure", "pix2g", "Merging by centres", "Target"],
        [
            ["Rooms on which 'offices containing chairs' is right, %", answers, "", 95],
            ["Rooms of the right type, %", types, "", ""],
            ["Object F1", f1, baseline_f1, 95],
            ["Median centre error, cm", error, baseline_error, 10],
            ["Objects in the right room, %", homes, "", 98],
            ["Labels of map points, mIoU (depth camera)", by_voxel, "", 80],
            ["Labels of pixels, mIoU (depth camera)", by_pixel, "", ""],
        ],
    )


if __name__ == "__main__":
    main()
