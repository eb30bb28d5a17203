import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings
from pix2g_kg.structure.levelling.frame import find_frame
from tests.structure.clouds import faces, storey, turn

POINTS = storey()[::2]


def up_after(points, input_from_true, **chosen):
    return (find_frame(points @ input_from_true.T, Settings(**chosen))[:3, :3] @ input_from_true)[:, 2]


@pytest.mark.parametrize(
    "points",
    [
        POINTS @ turn("x", 0.7).T + (500_000, 5_800_000, 310),
        storey([(0, 0, 30, 2.4)], ()),
        storey([(0, 0, 3.2, 3.1)], ()),
        storey([(0, 0, 24, 16)], (), height=9)[::3],
        np.vstack([storey([(0, 0, 5, 8)], (), z=3 * level)[::2] for level in range(8)]),
        storey(floor=False, ceiling=False),
        np.vstack(
            [
                storey([(0, 0, 24, 16)], [(5, -0.3, 8, 0, 0, 4.5)], height=9),
                *(faces(4, y, 20, y + 2.2, 0, 8, "LRBT") for y in (3, 8.2)),
                *(faces(x, 0, x + 0.5, 16, 6.5, 7, "LRF") for x in (8, 14)),
            ]
        )[::4],
    ],
    ids=["surveyed", "corridor", "cubicle", "hall", "tower", "walls only", "warehouse with ducts"],
)
def test_a_level_metric_cloud_keeps_its_coordinates(points):
    assert np.array_equal(find_frame(points, Settings()), np.eye(4))


@settings(max_examples=15)
@given(st.floats(0, 360), st.floats(1.5, 40), st.floats(0, 360), st.booleans())
def test_any_slant_is_levelled_even_upside_down(yaw, slant, heading, inverted):
    input_from_true = turn("z", heading) @ turn("x", slant + 180 * inverted) @ turn("z", yaw)
    assert up_after(POINTS, input_from_true) == pytest.approx([0, 0, 1], abs=np.radians(0.4))


@pytest.mark.parametrize("per_metre", [1000, 100, 1 / 0.0254])
def test_the_unit_is_found_from_the_height_of_the_rooms(per_metre):
    assert up_after(POINTS, per_metre * np.eye(3)) == pytest.approx([0, 0, 1])


def test_what_the_user_says_outranks_the_guess():
    assert up_after(POINTS, turn("y", 90) / 0.3048, units="ft", up="x") == pytest.approx([0, 0, 1], abs=1e-9)
    assert up_after(POINTS, turn("x", 180), up="z") == pytest.approx([0, 0, -1], abs=1e-9)


def test_an_unclear_unit_names_the_option():
    with pytest.raises(InputError, match="--units"):
        find_frame(POINTS * 250, Settings())


@pytest.mark.parametrize("turned", [np.eye(3), turn("z", 31) @ turn("x", 5), turn("x", -90)])
def test_the_doors_of_one_storey_in_feet_give_it_away(turned):
    with pytest.raises(InputError, match=r"in feet.*--units"):
        find_frame(POINTS @ turned.T / 0.3048, Settings())


def test_storeys_in_feet_are_converted_but_stacked_halls_are_not_shrunk():
    storeys = np.vstack([POINTS, POINTS + np.array([0, 0, 3])])
    assert up_after(storeys, np.eye(3) / 0.3048) == pytest.approx([0, 0, 1])
    halls = np.vstack([storey([(0, 0, 24, 20)], (), height=7.5, z=z)[::5] for z in (0, 8)])
    with pytest.raises(InputError, match="--units"):
        find_frame(halls, Settings())


def test_a_tilted_survey_stays_where_it_is():
    points = POINTS @ turn("x", 4).T + (500_000, 5_800_000, 310)
    frame = find_frame(points, Settings())
    assert np.abs(frame[:3] @ np.append(points[0], 1) - points[0]).max() < 1
