"""Small graphs with every label and relationship, and ways to commit them."""

import random
from itertools import pairwise, permutations

from pix2g_kg.schema.graph import Edge, Graph, GraphDelta, Node, label_of
from pix2g_kg.store.folder import SiteFolder

START = 1_700_000_000.0


def node(site, label, number, kind="unknown", **props):
    common = {"x": number * 1.5, "y": number % 7 - 2.25, "z": 0.0, "first_seen": START, "last_seen": START + number}
    named = {"uid": f"{site}:{label.lower()}:{number}", "site": site, "name": f"{label} {number}", "type": kind}
    return Node(label, common | named | props)


def building(site, offices=14, objects_per_room=3):
    """Two storeys. Offices form a chain, longer than ten hops, that ends in a loop of corridor, kitchen and lounge."""
    graph, rng = Graph(), random.Random(1)

    def add(label, parent, kind="unknown", **props):
        new = node(site, label, len(graph.nodes), kind, **props)
        graph.put_node(new)
        if parent:
            link(parent, "CONTAINS", new)
        return new

    def link(start, kind, end, **props):
        graph.put_edge(Edge(start.uid, kind, end.uid, props))

    def room(storey, kind, name, **props):
        sizes = {"area": rng.randrange(800, 4000) / 100, "height": 2.5, "floor_z": storey["elevation"]}
        beliefs = {"explored": rng.choice([0.25, 0.5, 1.0, 1.0]), "confidence": rng.randrange(100) / 100}
        outline = "POLYGON ((0 0, 4 0, 4 3, 0 3, 0 0))"
        return add("Room", storey, kind, name=name, footprint=outline, **sizes | beliefs | props)

    def join(first, second, label="Door"):
        storey, width = graph.parent(first.uid), rng.choice([0.7, 0.9, 1.2])
        way = add(label, storey, label.lower(), width=width)
        wall = add("Wall", storey, "interior", height=2.5, thickness=0.125, thickness_measured=width > 0.8)
        if label == "Door":
            link(wall, "HOSTS", way)
        for here, there in ((first, second), (second, first)):
            link(way, "CONNECTS", here)
            link(wall, "BOUNDS", here)
            link(here, "LEADS_TO", there, distance=3.0 + width, width=width, via=way.uid)
            link(here, "ADJACENT_TO", there)

    root = add("Site", None, name="Works", map_from_input=[1.0, 0.0, 0.0, 0.0] * 4, last_delta=0)
    house = add("Building", root)
    ground, upper = (add("Storey", house, level=level, elevation=3.0 * level, height=3.0) for level in (0, 1))
    corridor, kitchen = room(ground, "corridor", "Corridor"), room(ground, "kitchen", "Küche")
    lounge = room(ground, "living room", "TV set", former_uids=[f"{site}:room:999"])
    room(ground, "unknown", "=1+1", explored=0.0)
    chain = [room(upper, "office", f"Office {number + 1}") for number in range(offices)]
    for pair in ((corridor, kitchen), (kitchen, lounge), (lounge, corridor), *pairwise(chain)):
        join(*pair)
    join(corridor, chain[0], "Stair")
    link(graph.labelled("Wall")[0], "HOSTS", add("Window", ground, "window", width=1.0, height=1.25))
    link(add("Robot", None, name="Spot", yaw=0.5), "LOCATED_IN", kitchen)
    for place in (kitchen, lounge, *chain[:-1]):
        scene, under = add("Scene", place, place["type"], indoor=True, confidence=0.5), None
        for _ in range(objects_per_room):
            kind = rng.choice(["chair", "chair", "table", "cup", "tv"])
            sizes = {"size_x": 0.5, "size_y": rng.choice([0.25, 0.5]), "size_z": 1.0}
            thing = add("Object", place, kind, sightings=rng.randrange(1, 9), confidence=0.75, **sizes)
            link(scene, "OBSERVED", thing)
            if kind == "cup" and under:
                link(thing, "RESTS_ON", under)
            under = thing
    return graph


def commit(folder, graph, time=START):
    """Commits whatever makes the folder's graph equal `graph`, as the next delta."""
    wanted = Graph(graph.nodes.values(), graph.edges.values(), folder.last_seq() + 1)
    folder.commit([wanted.since(folder.graph(), folder.site, time)], {})


def write_building(path, **sizes):
    with SiteFolder.open(path, write=True, fresh=True) as folder:
        commit(folder, building(folder.site, **sizes))
        return folder.site


def contents(graph):
    return graph.seq, graph.nodes, graph.edges


def random_deltas(site, seed, count):
    """Delta n has time n. They add, rewrite and remove a few rooms and objects, some within one delta."""
    rng, graph, deltas = random.Random(seed), Graph(), []

    def some(items):
        return tuple(item for item in items if rng.random() < 0.3)

    for seq in range(1, count + 1):
        removed = some(uid for uid, each in graph.nodes.items() if each.label != "Site")
        extra = {"Room": rng.choice([{}, {"area": rng.random()}, {"former_uids": ["a", "b"]}]), "Object": {}}
        nodes = some(node(site, label, n, rng.choice("ab"), **extra[label]) for label in extra for n in range(4))
        nodes += (node(site, "Site", 0),) * (seq == 1 or rng.random() < 0.2)
        present = sorted((graph.nodes.keys() - set(removed)) | {each.uid for each in nodes})
        rooms, objects = ([uid for uid in present if label_of(uid) == label] for label in extra)
        edges = some(Edge(a, "LEADS_TO", b, rng.choice([{}, {"width": seq / 2}])) for a, b in permutations(rooms, 2))
        edges += some(Edge(room, "CONTAINS", thing) for room in rooms for thing in objects)
        changes = {"nodes": nodes, "edges": edges, "removed_nodes": removed, "removed_edges": some(graph.edges)}
        deltas.append(GraphDelta(site=site, seq=seq, time=float(seq), **changes))
        graph.apply(deltas[-1])
    return deltas
