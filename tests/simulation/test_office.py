from itertools import combinations

import numpy as np
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.rays import cast
from pix2g_kg.simulation.world import SOLID, Solid


def test_the_seed_decides_the_building():
    assert make_office(1) == make_office(1) != make_office(2)


@settings(max_examples=12)
@given(st.integers(0, 10**6), st.integers(1, 3), st.integers(4, 13))
def test_rooms_are_apart_and_hold_their_furniture(seed, storeys, rooms):
    world = make_office(seed, storeys, rooms)
    assert (len(world.rooms), len(world.doors)) == (storeys * rooms, storeys * (rooms - 1))
    assert len(world.stairs) == storeys - 1
    for first, second in combinations(world.rooms, 2):
        assert first.storey != second.storey or not first.footprint.intersects(second.footprint)
    assert all(shapely.contains_xy(world.rooms[t.room].footprint, *t.centre[:2]) for t in world.objects)


def test_offices_come_with_and_without_chairs():
    world = make_office(0, rooms_per_storey=30)
    offices = {index for index, room in enumerate(world.rooms) if room.type == "office"}
    seated = {thing.room for thing in world.objects if thing.type == "chair"}
    assert offices & seated and offices - seated


@given(st.integers(0, 10**6))
def test_a_ray_stops_on_the_first_solid_in_its_way(seed):
    rng = np.random.default_rng(seed)
    boxes = [
        Solid(*rng.uniform(-4, 4, 2), *rng.uniform(0.1, 1.5, 2), rng.uniform(-4, 4), z, z + rng.uniform(0.1, 2), 0, "")
        for z in rng.uniform(-2, 1, 8)
    ]
    solids, yaw = np.array(boxes, SOLID), rng.uniform(-3, 3)
    azimuths, slopes = np.linspace(-3.1, 3.1, 24), rng.uniform(-0.5, 0.5, (24, 2))
    distance, solid = cast(solids, np.zeros(3), yaw, azimuths, slopes)

    def depth_inside(reach):
        """Of each ray's point at `reach`, in each solid."""
        heading = azimuths[:, None, None] + yaw
        x, y = reach[..., None] * np.cos(heading) - solids["x"], reach[..., None] * np.sin(heading) - solids["y"]
        z, cos, sin = (reach * slopes)[..., None], np.cos(solids["yaw"]), np.sin(solids["yaw"])
        plan = np.minimum(solids["half_x"] - abs(cos * x + sin * y), solids["half_y"] - abs(cos * y - sin * x))
        return np.minimum(plan, np.minimum(z - solids["bottom"], solids["top"] - z))

    reach = np.minimum(distance, 10.0)
    assert (np.take_along_axis(depth_inside(reach), solid[..., None], 2)[solid >= 0] > -0.002).all()
    assert all((depth_inside(reach * share)[reach > 0] < 0.002).all() for share in np.linspace(0, 1, 30))
