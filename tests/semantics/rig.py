"""The camera branch alone: true rooms stand in for the geometric branch."""

from collections import deque

import numpy as np
import shapely

from pix2g_kg.mapping.contents import Contents
from pix2g_kg.mapping.draft import GraphDraft
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.schema.transforms import moved
from pix2g_kg.semantics.room_types import type_room


class Rig:
    def __init__(self, world=None):
        self.draft = GraphDraft("site")
        self.graph = self.draft.graph
        self.site = self.draft.new_uid("Site")
        self.draft.put("Site", self.site, x=0, y=0, z=0)
        self.rooms = {self.draft.new_uid("Room"): room for room in (world.rooms if world else ())}
        for uid, room in self.rooms.items():
            self.draft.put("Room", uid, x=0, y=0, z=0, footprint=room.footprint.wkt, floor_z=room.floor_z)
        for door in world.doors if world else ():
            uid = self.draft.new_uid("Door")
            self.draft.put("Door", uid, x=0, y=0, z=0)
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
