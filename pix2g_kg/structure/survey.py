"""From a segmented window to measured rooms and openings."""

from __future__ import annotations

import cv2
import numpy as np

from pix2g_kg.structure import outline
from pix2g_kg.structure.plan import Opening, Plan, RoomShape
from pix2g_kg.structure.raster import clearance, label_boxes, sample
from pix2g_kg.structure.storeys import Floor
from pix2g_kg.structure.topdown import CELL, Segmentation, TopDown


def survey(view: TopDown, segmentation: Segmentation, points: np.ndarray | None, floor: Floor) -> Plan:
    labels = segmentation.rooms * ~segmentation.doorways
    rooms, spots = [], {}
    for number, box in label_boxes(labels).items():
        mask = labels[box] == number
        corner = view.origin + (box[1].start * CELL, box[0].start * CELL)
        shape = outline.polygon(outline.trace(mask, tuple(corner)))
        if shape.area < 1:
            continue
        room = clearance(np.pad(mask, 1))[1:-1, 1:-1]
        spot = corner + (np.array(np.unravel_index(room.argmax(), room.shape))[::-1] + 0.5) * CELL
        spots[number] = tuple(spot.tolist())
        rooms.append(RoomShape(shape, spots[number], float(floor.height_at(spot[None])[0]), 2.6, False, 1.0))
    openings = []
    for contour in cv2.findContours(segmentation.doorways.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        centre, size, angle = cv2.minAreaRect(contour)
        yaw = np.radians(angle + 90 * (size[1] > size[0]))
        middle, width = (np.array(centre) + 0.5) * CELL, (max(size) + 1) * CELL
        probes = middle + np.outer([-1, 1], [-np.sin(yaw), np.cos(yaw)]) * (min(size) * CELL / 2 + 0.3)
        sides = tuple(tuple((p + view.origin).tolist()) for p in probes if int(sample(labels, p)) in spots)
        if sides and width > 0.5:
            xy = middle + view.origin
            z = float(floor.height_at(xy[None])[0])
            kind = "door" if width < 2 else "opening"
            openings.append(Opening(kind, tuple(xy.tolist()), float(yaw), width, z, 2.1, False, sides))
    return Plan(tuple(rooms), tuple(openings))
