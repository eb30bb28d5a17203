"""A small graph with one of everything, made by hand."""

import math

import numpy as np
import shapely

from pix2g_kg.exporters.formats import export
from pix2g_kg.schema.graph import Edge, Graph, GraphDelta, Node
from pix2g_kg.store.folder import SiteFolder

AWKWARD = "<script>'})--\"=1+1\\X2\\ é房🚪\n#1=&;%%d"


def office(rooms_per_storey=3, storeys=2, objects_per_room=3, origin=(0.0, 0.0), yaw=0.0, crs=None):
    """Each storey has a row of 4 x 5 m rooms (between wall axes) along a corridor."""
    graph, counts = Graph(), {}
    turn = np.array([[math.cos(yaw), math.sin(yaw)], [-math.sin(yaw), math.cos(yaw)]])

    def place(xy):
        return np.asarray(xy, float) @ turn + origin

    def wkt(geometry):
        return shapely.transform(geometry, place).wkt

    def add(label, parent, xyz, kind="unknown", **props):
        number = counts[label] = counts.get(label, 0) + 1
        x, y = place(xyz[:2]).tolist()
        common = {"uid": f"s1:{label.lower()}:{number}", "site": "s1", "name": f"{label} {number}", "type": kind}
        common |= {"x": x, "y": y, "z": float(xyz[2]), "first_seen": 1.7e9, "last_seen": 1.7e9 + 60}
        graph.put_node(node := Node(label, common | props))
        if parent:
            link(parent, "CONTAINS", node)
        return node

    def link(start, kind, end, **props):
        graph.put_edge(Edge(start.uid, kind, end.uid, props))

    def room(storey, outline, kind):
        z = storey["elevation"]
        sizes = {"area": outline.area, "floor_z": z, "height": 2.7, "height_measured": True}
        spot = (outline.centroid.x, outline.centroid.y, z)
        return add("Room", storey, spot, kind, footprint=wkt(outline), explored=1.0, confidence=0.9, **sizes)

    def wall(storey, start, end, kind, *bounded):
        line = shapely.LineString([start, end])
        sizes = {"height": 2.7, "thickness": 0.2, "thickness_measured": kind == "interior"}
        node = add("Wall", storey, (*line.centroid.coords[0], storey["elevation"]), kind, axis=wkt(line), **sizes)
        for each in bounded:
            link(node, "BOUNDS", each)
        return node

    def join(via, *rooms):
        for each in rooms:
            link(via, "CONNECTS", each)
        for start, end in (rooms, rooms[::-1]) if len(rooms) == 2 else ():
            distance = math.dist(start.position, via.position) + math.dist(via.position, end.position)
            link(start, "LEADS_TO", end, distance=distance, width=via["width"], via=via.uid)

    def door(storey, host, xy, turned, kind, *rooms):
        sizes = {"width": 0.9 if kind == "door" else 2.0, "height": 2.1, "height_measured": True}
        node = add("Door", storey, (*xy, storey["elevation"]), kind, yaw=yaw + turned, **sizes)
        link(host, "HOSTS", node)
        join(node, *rooms)

    length = 4 * rooms_per_storey
    site = add("Site", None, (0, 0, 0), map_from_input=np.eye(4).ravel().tolist(), **({"crs": crs} if crs else {}))
    building = add("Building", site, (length / 2, 4, 0), footprint=wkt(shapely.box(-0.1, -0.1, length + 0.1, 8.1)))
    corridors = []
    for level in range(storeys):
        z = 3.0 * level
        storey = add("Storey", building, (length / 2, 4, z), level=level, elevation=z, height=3.0)
        corridor = room(storey, shapely.box(0.1, 5.1, length - 0.1, 7.9), "corridor")
        kinds = ["office", "office", "kitchen"]
        rooms = [
            room(storey, shapely.box(4 * n + 0.1, 0.1, 4 * n + 3.9, 4.9), kinds[n % 3]) for n in range(rooms_per_storey)
        ]
        wall(storey, (length, 0), (length, 8), "exterior", rooms[-1], corridor)
        wall(storey, (length, 8), (0, 8), "exterior", corridor)
        west = wall(storey, (0, 0), (0, 8), "exterior", rooms[0], corridor)
        south = wall(storey, (0, 0), (length, 0), "exterior", *rooms)
        spine = wall(storey, (0, 5), (length, 5), "interior", corridor, *rooms)
        if not level:
            door(storey, west, (0, 5.8), math.pi / 2, "door", corridor)
        for n, each in enumerate(rooms):
            door(storey, spine, (4 * n + 1.5, 5), 0, "opening" if each["type"] == "kitchen" else "door", each, corridor)
            link(
                south, "HOSTS", add("Window", storey, (4 * n + 2, 0, z + 0.9), "window", width=1.6, height=1.2, yaw=yaw)
            )
            for other in [corridor, *rooms[max(n - 1, 0) : n]]:
                link(each, "ADJACENT_TO", other)
                link(other, "ADJACENT_TO", each)
            if n:
                wall(storey, (4 * n, 0), (4 * n, 5), "interior", rooms[n - 1], each)
            scene = add("Scene", each, (4 * n + 2, 3, z + 0.8), each["type"], indoor=True, confidence=0.8)
            things = [("table", 1.2, 1.0, 0.37, 1.6, 0.8, 0.74), ("cup", 1.0, 1.0, 0.79, 0.1, 0.1, 0.1)]
            things += [("sink", 3.5, 0.5, 0.8, 0.5, 0.4, 0.2)] * (each["type"] == "kitchen")
            things += [("chair", 0.6 + k % 5 * 0.6, 1.8 + k // 5 * 0.6, 0.45, 0.5, 0.5, 0.9) for k in range(10)]
            made = []
            for kind, x, y, middle, *size in things[:objects_per_room]:
                box = dict(zip(("size_x", "size_y", "size_z"), size, strict=True))
                made.append(
                    add("Object", each, (4 * n + x, y, z + middle), kind, yaw=yaw, **box, confidence=0.7, sightings=5)
                )
                link(scene, "OBSERVED", made[-1])
            if len(made) > 1:
                link(made[1], "RESTS_ON", made[0])
        if corridors:
            path = np.column_stack([place([(1, 7.4), (5, 7.4)]), [z - 3, z]])
            flight = {"footprint": wkt(shapely.box(1, 6.9, 5, 7.9)), "path": shapely.LineString(path).wkt}
            below = graph.parent(corridors[-1].uid)
            join(add("Stair", below, (1, 7.4, z - 3), "stair", width=1.0, rise=3.0, **flight), corridors[-1], corridor)
        corridors.append(corridor)
    link(add("Robot", None, (2, 6, 0.8), yaw=yaw), "LOCATED_IN", corridors[0])
    return graph


def change(graph, uid, **props):
    graph.put_node(Node(graph.nodes[uid].label, graph.nodes[uid].props | props))
    return graph


def designed(graph):
    """As from a design model, which alone gives a robot's map without measurements."""
    return change(graph, "s1:room:1", design_id="0" * 22)


def awkward_office():
    """Every name is text that some format would take for syntax."""
    graph = office(storeys=1)
    for uid in list(graph.nodes):
        change(graph, uid, name=AWKWARD)
    change(graph, "s1:object:1", type=AWKWARD)
    return change(graph, "s1:room:2", name="=1+1", type=AWKWARD)


def saved(graph, path):
    """A site folder that holds the graph."""
    with SiteFolder.open(path, write=True) as folder:
        nodes, edges = tuple(graph.nodes.values()), tuple(graph.edges.values())
        folder.commit([GraphDelta(site=folder.site, seq=1, time=1.7e9, nodes=nodes, edges=edges)], {})
    return path


def foreign(graph, path):
    """The graph as an IFC file that carries no sign of pix2g, so that only its geometry speaks."""
    export(graph, path)
    path.write_bytes(path.read_bytes().replace(b"Pix2g_", b"Other_"))
    return path
