import json
import math

import numpy as np
import pytest
import shapely
from msgspec.structs import replace

from pix2g_kg.mapping.corrections.kinds import NoGo, Retype
from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.graph import Edge, GraphDelta, Node
from pix2g_kg.schema.observations import FREE
from pix2g_kg.schema.shapes import shape_of
from pix2g_kg.service.catalogue import catalogue
from pix2g_kg.service.operations import Operations
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import RESOLUTION, cells, grid, room_at, scan

CORRIDOR = [2.0, 2.0]


@pytest.fixture
def site(tmp_path):
    """A mapper, and a function that asks as HTTP and MCP do."""
    with SiteFolder.open(tmp_path, write=True) as folder, Reader(tmp_path) as reader:
        operations = Operations(reader)
        yield Mapper(folder), lambda **given: catalogue()["next_goal"].call(operations, json.dumps(given)), folder


@pytest.fixture
def mapped(site):
    site[0].observe(grid(2, stream="map", seq=1))
    site[0].flush()
    return site


def is_roomy(position, radius):
    rows, cols = np.nonzero(cells(2) != FREE)
    return np.hypot((cols + 0.5) * RESOLUTION - position[0], (rows + 0.5) * RESOLUTION - position[1]).min() > radius


def test_following_the_coverage_goals_maps_every_room_and_then_stops(site):
    mapper, ask, _ = site
    position = CORRIDOR
    for seq in range(1, 12):
        mapper.observe(scan(cells(2), *position[:2], stream="run", seq=seq, time=2.0 * seq))
        mapper.flush()
        goal = ask(target="coverage", min_width=0.4)
        if goal["action"] == "stop":
            break
        position = goal["position"]
        assert is_roomy(position, 0.1)
    assert goal["action"] == "stop"
    assert all(room_at(mapper.graph, x, 5)["explored"] > 0.8 for x in (3, 7))


def test_following_the_exit_goals_checks_all_floor_and_stores_nothing(mapped):
    _, ask, folder = mapped
    before, checked = (folder.head(), list(folder.states(""))), []
    while (goal := ask(target="exit", start=[CORRIDOR, *checked][-1], checked=checked, min_width=0.5))["position"]:
        assert goal["action"] == "camera"
        assert is_roomy(goal["position"], 0.15)
        checked.append(goal["position"])
        assert len(checked) < 60
    floor = (np.argwhere(cells(2) == FREE)[::50, ::-1] + 0.5) * RESOLUTION
    assert shapely.distance(shapely.points(floor), shapely.MultiPoint(checked)).max() < 1.9
    assert (folder.head(), list(folder.states(""))) == before


def test_the_heat_map_lies_on_the_floor_and_comes_only_when_asked_for(mapped):
    ask = mapped[1]
    squares = np.array(ask(target="Exit", start=CORRIDOR, heat=True)["heat"]["squares"])
    assert 0.9 < squares[:, 2].sum() <= 1.001
    assert shapely.contains_xy(shapely.box(0.8, 0.8, 9.2, 7.2), *squares[squares[:, 2].argmax(), :2])
    assert "heat" not in ask(target="exit", start=CORRIDOR)


def test_an_object_is_sought_in_the_likeliest_room_first(mapped):
    mapper, ask, _ = mapped
    near, far = (room_at(mapper.graph, x, 5).uid for x in (3, 7))
    mapper.correct(Retype(uid=near, type="office"))
    mapper.correct(Retype(uid=far, type="kitchen"))
    first = ask(target="fridges", start=CORRIDOR)
    assert (first["action"], first["room"]["uid"], first["likely_rooms"][0]["uid"]) == ("camera", far, far)
    assert ask(target="laptop", start=CORRIDOR)["room"]["uid"] == near
    assert ask(target="fridge", start=CORRIDOR, checked=[first["position"]])["room"]["uid"] != far
    assert ask(target="fridge", start=CORRIDOR, checked=[CORRIDOR, [3, 5], [7, 5]])["action"] == "stop"
    seen = ask(target="kitchen", start=CORRIDOR)
    assert seen["action"] == "arrive"
    assert ask(target="kitchen", start=CORRIDOR, new=True)["action"] == "camera"
    assert math.dist(seen["position"][:2], (7, 5)) < 1


def test_goals_keep_out_of_closed_rooms_and_of_doors_that_are_too_narrow(mapped):
    mapper, ask, _ = mapped
    corridor = [[x, 2.0] for x in range(2, 9)]
    assert ask(target="exit", start=CORRIDOR, checked=corridor, min_width=0.5)["position"][1] > 3
    assert ask(target="exit", start=CORRIDOR, checked=corridor, min_width=1.2)["action"] == "stop"
    for x in (3, 7):
        mapper.correct(NoGo(uid=room_at(mapper.graph, x, 5).uid))
    assert ask(target="exit", start=CORRIDOR, checked=corridor)["action"] == "stop"


def test_a_missing_or_impossible_start_is_explained(mapped):
    ask = mapped[1]
    with pytest.raises(InputError, match="`start`"):
        ask(target="exit")
    with pytest.raises(NotFoundError, match="so wide a robot"):
        ask(target="coverage", start=CORRIDOR, min_width=9)


def test_no_goal_lies_in_a_window_though_rays_passed_through_it(site):
    mapper, ask, folder = site
    plan = cells(2)
    plan[139:147, 45:75] = FREE
    mapper.observe(replace(grid(2), cells=plan))
    mapper.flush()
    assert ask(target="coverage", start=CORRIDOR)["position"][1] > 6.8
    graph = folder.graph()
    wall = min(graph.labelled("Wall"), key=lambda wall: shape_of(wall).distance(shapely.Point(3, 7)))
    sill = {"uid": f"{folder.site}:window:1", "x": 3.0, "y": 7.0, "z": 0.9, "yaw": 0.0, "width": 1.5}
    window = Node("Window", wall.props | sill)
    hosts = Edge(wall.uid, "HOSTS", window.uid)
    folder.commit([GraphDelta(site=folder.site, seq=graph.seq + 1, time=0.0, nodes=(window,), edges=(hosts,))], {})
    assert ask(target="coverage", start=CORRIDOR)["action"] == "stop"
