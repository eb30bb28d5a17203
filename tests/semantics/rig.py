"""The camera branch alone: true rooms stand in for the geometric branch."""

import math
from collections import deque

import numpy as np
import shapely

from pix2g_kg.mapping.contents import Contents
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.semantics.room_types import type_room
from pix2g_kg.simulation import sensors
from pix2g_kg.simulation.world import Solid, TrueObject, TrueRoom, World


class Rig:
    def __init__(self, world=None):
        self.draft = GraphDraft("site")
        self.graph = self.draft.graph
        self.site = self.draft.new_uid("Site")
        self.draft.put("Site", self.site, x=0, y=0, z=0)
        self.rooms = {self.draft.new_uid("Room"): room for room in (world.rooms if world else ())}
        for uid, room in self.rooms.items():
            shape = {"footprint": room.footprint.wkt, "floor_z": room.floor_z, "height": room.height}
            self.draft.put("Room", uid, x=0, y=0, z=0, **shape)
        for door in world.doors if world else ():
            uid = self.draft.new_uid("Door")
            place = dict(zip("xyz", door.position, strict=True))
            self.draft.put("Door", uid, type=door.type, yaw=door.yaw, width=door.width, height=door.height, **place)
            self.draft.link(uid, "CONNECTS", [list(self.rooms)[index] for index in door.rooms])
        self.contents = Contents(self.draft)
        self.scans, self.points = deque(maxlen=3), None

    def holder(self, point):
        for uid, room in self.rooms.items():
            if -0.3 < point[2] - room.floor_z < room.height and shapely.contains_xy(room.footprint, *point[:2]):
                return uid
        return self.site

    def feed(self, observations):
        for observation in observations:
            if isinstance(observation, Scan):
                self.scans.append(moved(observation.map_from_sensor, observation.points))
                self.points = np.concatenate(self.scans)
            elif isinstance(observation, Frame):
                self.contents.see(observation, self.points)
            if observation.seq % 10 == 0:
                self.publish()
        return self.publish()

    def publish(self):
        for uid in self.contents.publish(self.holder) & self.rooms.keys():
            kind, confidence = type_room(self.graph, self.graph.nodes[uid])
            self.draft.amend(uid, type=kind, confidence=confidence)
        self.draft.take_delta()
        return self

    def objects(self, kind=None):
        return [node for node in self.graph.labelled("Object") if kind in (None, node["type"])]


def thing(kind, x, y, size, z=0.0):
    return TrueObject(kind, (x, y, z + size[2] / 2), size, 0.0, 0)


CHAIR = thing("chair", 0, 2.5, (0.48, 0.48, 0.9))


def room_with(*things):
    """Ten metres square, about the origin."""
    walls = [
        Solid(x, y, abs(y) + 0.1, abs(x) + 0.1, 0, 0, 3, 0, "wall", True) for x, y in [(5, 0), (-5, 0), (0, 5), (0, -5)]
    ]
    slabs = [Solid(0, 0, 5, 5, 0, z, z + 0.2, 0, "floor") for z in (-0.2, 3)]
    room = TrueRoom("office", 0, shapely.box(-4.9, -4.9, 4.9, 4.9), 0.0, 3.0, ())
    return World((0.0,), (room,), (), (), things, (*walls, *slabs), (), ())


def look(world, spots, *, depth=False, noise=0.0, start=0.0, robot="robot", colour=None):
    """A scan and a frame from each (x, y, yaw), a second apart."""
    rng = np.random.default_rng(int(start))
    observations = []
    for second, (x, y, yaw) in enumerate(spots):
        stamp = {"robot": robot, "time": start + second, "seq": second}
        body, lidar = planar_pose(x, y, yaw), planar_pose(x, y, yaw, 0.8 + 0.03 * math.sin(second))
        distances, seen = sensors.render(world.solids, body)
        distances = distances + rng.normal(0, noise, distances.shape)
        picture = sensors.picture(distances if depth else None, sensors.detect(world.solids, seen, rng), rng)
        if colour:
            picture["colour"] = np.full((12, 16, 3), colour, np.uint8)
        if not depth:
            observations.append(
                Scan(**stamp, points=sensors.sweep(world.solids, lidar, 900, rng), map_from_sensor=lidar)
            )
        observations.append(Frame(**stamp, **picture, map_from_camera=body @ sensors.BODY_FROM_CAMERA))
    return observations
