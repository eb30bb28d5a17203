"""The layered 3-D picture as a viser scene: the cloud coloured by room, under objects, scenes, rooms and buildings."""

from __future__ import annotations

import math
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely
import trimesh
import viser

from pix2g_kg.exporters.layers import Layer, Point3, graph_layers, object_boxes
from pix2g_kg.exporters.palette import colour_of
from pix2g_kg.exporters.room_colours import colour_by_room
from pix2g_kg.mapping.stored import StoredMap
from pix2g_kg.schema.graph import Graph
from pix2g_kg.schema.shapes import footprint, polygons

MOST_POINTS = 300_000
"""What a laptop's integrated graphics turn smoothly."""
MOST_LABELS = 60
_LINK, _WAY = (176, 184, 196), (38, 50, 70)


def write_scene(graph: Graph, path: Path, *, stored: StoredMap | None) -> None:
    server = viser.ViserServer(host="127.0.0.1", port=0, verbose=False)
    # viser's socket takes connections from any web page, so it is shut before there is anything to see.
    server.stop()
    rooms = graph.labelled("Room")
    corners = shapely.get_coordinates([footprint(room) for room in rooms]) if rooms else np.zeros((1, 2))
    x, y = (corners.min(0) + corners.max(0)) / 2
    origin = x, y, min((room["floor_z"] for room in rooms), default=0.0)
    scene, layers = server.scene, graph_layers(graph, origin)
    scene.set_up_direction("+z")
    scene.configure_environment_map(None)
    scene.add_light_ambient("/light", intensity=0.5)
    _add_map(scene, graph, stored, origin)
    _add_boxes(scene, graph, origin)
    for layer in layers:
        _add_layer(scene, layer)
    top = max((ball.centre[2] for layer in layers for ball in layer.balls), default=3.0)
    reach = max(1.3 * math.hypot(*np.ptp(corners, axis=0)), 1.6 * top, 5.0)
    server.initial_camera.fov = math.radians(40)
    server.initial_camera.look_at = 0.0, 0.0, 0.42 * top
    server.initial_camera.position = -0.35 * reach, -0.9 * reach, 0.42 * top + 0.42 * reach
    server.initial_camera.far = 20 * reach
    path.write_bytes(server.get_scene_serializer().serialize())


def _add_map(scene: viser.SceneApi, graph: Graph, stored: StoredMap | None, origin: Point3) -> None:
    """A design model has no points, so its rooms are drawn as outlines."""
    cloud = colour_by_room(graph, stored.points() if stored else (), most=MOST_POINTS, ceilings=False)
    if len(cloud.points):
        points = (cloud.points - origin).astype(np.float32)
        # Points take no light, so a wall is told from its floor by growing paler with height.
        floors = np.sort([storey["elevation"] for storey in graph.labelled("Storey")] or [origin[2]])
        under = floors[(np.searchsorted(floors, cloud.points[:, 2] + 0.3) - 1).clip(0)]
        height = ((cloud.points[:, 2] - under) / 2.5).clip(0, 1)[:, None]
        dimmed, whitening = cloud.colours * (0.62 + 0.08 * height), 15 + 80 * height
        shaded = (dimmed + whitening).clip(0, 255).astype(np.uint8)
        scene.add_point_cloud("/Map", points, shaded, point_size=0.06, point_shape="circle", precision="float32")
    lines: list[tuple[np.ndarray, np.ndarray]] = []
    colours = []
    for room in graph.labelled("Room"):
        for ring in shapely.get_rings(polygons(footprint(room))):
            xy = shapely.get_coordinates(ring)
            points = np.column_stack([xy, np.full(len(xy), room["floor_z"] + 0.02)]) - origin
            lines += pairwise(points)
            colours += [[colour_of(room.uid)] * 2] * (len(xy) - 1)
    if lines:
        scene.add_line_segments(
            "/Footprints", np.array(lines), np.array(colours, np.uint8), thickness=2.5, thickness_units="screen"
        )


def _add_boxes(scene: viser.SceneApi, graph: Graph, origin: Point3) -> None:
    if boxes := object_boxes(graph, origin):
        cube = trimesh.creation.box()
        scene.add_batched_meshes_simple(
            "/Boxes",
            cube.vertices,
            cube.faces,
            np.array([(math.cos(box.yaw / 2), 0, 0, math.sin(box.yaw / 2)) for box in boxes]),
            np.array([box.centre for box in boxes]),
            batched_scales=np.array([box.size for box in boxes]),
            batched_colors=np.array([box.colour for box in boxes], np.uint8),
            flat_shading=True,
            lod="off",
        )


def _add_layer(scene: viser.SceneApi, layer: Layer) -> None:
    name, ball = f"/{layer.label}s", trimesh.creation.icosphere(2, layer.radius)
    scene.add_batched_meshes_simple(
        f"{name}/nodes",
        ball.vertices,
        ball.faces,
        np.tile([1.0, 0, 0, 0], (len(layer.balls), 1)),
        np.array([each.centre for each in layer.balls]),
        batched_colors=np.array([each.colour for each in layer.balls], np.uint8),
        lod="off",
    )
    for kind, lines, colour, width in (("holds", layer.down, _LINK, 0.6), ("leads to", layer.across, _WAY, 1.6)):
        if len(lines):
            scene.add_line_segments(f"{name}/{kind}", lines, colour, thickness=width, thickness_units="screen")
    if layer.label in ("Room", "Building") and len(layer.balls) <= MOST_LABELS:
        for number, each in enumerate(layer.balls):
            above = np.add(each.centre, (0, 0, 1.3 * layer.radius))
            scene.add_label(
                f"{name}/names/{number}", each.name, position=above, anchor="bottom-center", font_screen_scale=0.75
            )
