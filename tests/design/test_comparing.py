import json
import shlex

import numpy as np
import pytest
import shapely
from typer.testing import CliRunner

import pix2g_kg
from pix2g_kg.cli.app import app
from pix2g_kg.design.comparing.comparison import MappedSite
from pix2g_kg.exporters import shapes
from pix2g_kg.exporters.formats import export
from pix2g_kg.exporters.wall_joints import join_walls
from pix2g_kg.schema.errors import InputError, NotFoundError
from pix2g_kg.schema.shapes import axis, rectangle
from pix2g_kg.schema.transforms import planar_pose
from tests.exporters.buildings import change, designed, foreign, office

ORIGIN, YAW = (500_000.0, 5_800_000.0), 2.0


def scan(graph, furniture=()):
    """Noisy points on the floors and on the wall faces that can be seen from the rooms."""
    random, chunks = np.random.default_rng(0), []
    for level in shapes.levels(graph):
        z = level["Storey"][0]["elevation"]
        walls = shapely.union_all(
            [wall.outline().buffer(0.001, join_style="mitre") for wall in join_walls(level["Wall"])]
        )
        doors = shapely.union_all([shapes.opening_outline(graph, door, 0.01) for door in level["Door"]])
        solid = shapely.union_all([walls.difference(doors), *furniture])
        inside = walls.convex_hull.buffer(-0.02)
        faces = shapely.get_coordinates(solid.boundary.intersection(inside).segmentize(0.04))
        chunks += [np.insert(faces, 2, z + height, axis=1) for height in np.arange(0.05, 2.0, 0.1)]
        floor = random.uniform(*np.reshape(inside.bounds, (2, 2)), (20_000, 2))
        chunks.append(np.insert(floor[shapely.contains_xy(inside.difference(solid), *floor.T)], 2, z, axis=1))
    return [chunk + random.normal(0, 0.01, chunk.shape) for chunk in chunks]


def built(storeys=1):
    return office(storeys=storeys, objects_per_room=0, origin=ORIGIN, yaw=YAW)


def design(storeys=1):
    return office(storeys=storeys, objects_per_room=0)


def without(graph, uid):
    graph.remove_node(uid)
    return graph


def changes(comparison):
    return [(f.change, f.element, *np.round(f.outline.centroid.coords[0], 1)) for _, f in comparison.findings]


@pytest.fixture(scope="module")
def site():
    cupboard = rectangle(planar_pose(*ORIGIN, YAW)[:2] @ (4.3, 2, 0, 1), YAW, 0.4, 1.2)
    return MappedSite(built(), scan(built(), [cupboard]))


def test_a_site_built_as_designed_is_registered_and_named_and_has_no_differences(site):
    comparison = site.compare(design())
    (fit,) = comparison.fits
    assert fit.target_from_source @ planar_pose(*ORIGIN, YAW) == pytest.approx(np.eye(4), abs=0.01)
    assert [match.name for match in comparison.matches[0]] == [match.room["name"] for match in comparison.matches[0]]
    assert (len(comparison.matches[0]), changes(comparison), comparison.unseen) == (4, [], [])


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        (lambda graph: change(graph, "s1:wall:7", axis="LINESTRING (8.2 0, 8.2 5)"), ("displaced", "wall", 8.0, 2.5)),
        (lambda graph: change(graph, "s1:wall:2", axis="LINESTRING (12 7.8, 0 7.8)"), ("displaced", "wall", 6.0, 8.0)),
        (lambda graph: change(graph, "s1:door:2", x=1.7), ("displaced", "door", 1.5, 5.0)),
        (lambda graph: without(graph, "s1:wall:7"), ("extra", "wall", 8.0, 2.5)),
        (lambda graph: without(graph, "s1:door:3"), ("extra", "door", 5.5, 5.0)),
    ],
)
def test_what_was_built_otherwise_is_reported_once_where_it_stands(site, edit, expected):
    assert changes(site.compare(edit(design()))) == [expected]


@pytest.mark.parametrize(
    ("uid", "expected"), [("s1:wall:7", ("missing", "wall", 8.0, 2.5)), ("s1:door:3", ("missing", "door", 5.5, 5.0))]
)
def test_what_was_never_built_is_missing(uid, expected):
    graph = without(built(), uid)
    assert changes(MappedSite(graph, scan(graph)).compare(design())) == [expected]


def test_a_lining_that_was_mapped_as_part_of_its_wall_is_extra():
    """The mapped axis still lies inside the designed wall, so only the face shows it."""
    graph = change(design(), "s1:wall:7", axis="LINESTRING (8.1 0, 8.1 5)", thickness=0.4)
    change(graph, "s1:room:4", footprint=shapely.box(8.3, 0.1, 11.9, 4.9).wkt)
    found = changes(MappedSite(graph, scan(graph)).compare(design()))
    assert found == [("extra", "wall", 8.3, 2.5)]


def test_a_wall_that_the_mapper_missed_counts_only_where_the_design_ends_a_room():
    mapped = without(without(design(), "s1:wall:7"), "s1:room:4")
    change(mapped, "s1:room:3", footprint=shapely.box(4.1, 0.1, 11.9, 4.9).wkt)
    site = MappedSite(mapped, scan(design()))
    assert changes(site.compare(without(design(), "s1:wall:7"))) == [("extra", "wall", 8.0, 2.5)]
    assert changes(site.compare(mapped)) == []


def test_a_door_in_a_wall_that_the_mapper_missed_is_extra():
    mapped = without(without(design(), "s1:wall:5"), "s1:door:3")
    assert changes(MappedSite(mapped, scan(design())).compare(without(design(), "s1:door:3"))) == [
        ("extra", "door", 5.5, 5.0)
    ]


def test_a_wall_that_no_robot_saw_is_not_called_missing():
    points = np.vstack(scan(built()))
    seen = (points[:, :2] - ORIGIN) @ [np.cos(YAW), np.sin(YAW)] < 10.5
    comparison = MappedSite(built(), [points[seen]]).compare(design())
    assert (changes(comparison), [wall.uid for wall in comparison.unseen]) == ([], ["s1:wall:1"])


def test_storeys_that_look_alike_tie_until_a_hint_settles_it():
    graph = without(built(), "s1:door:1")
    mapped, drawn = MappedSite(graph, scan(graph)), without(design(storeys=2), "s1:door:1")
    assert sorted(fit.target_from_source[2, 3] for fit in mapped.compare(drawn).fits) == [0, 3]
    x, y, _ = graph.nodes["s1:room:2"].position
    for hint in ("room 2=Room 6", f"{x}, {y} = 6"):
        assert [fit.target_from_source[2, 3] for fit in mapped.compare(drawn, hint).fits] == [3]


def test_another_building_or_a_bad_hint_is_refused(site):
    other = design()
    for wall in other.labelled("Wall"):
        change(other, wall.uid, axis=shapely.LineString(axis(wall) * 0.37).wkt)
    with pytest.raises(InputError, match="does not fit"):
        site.compare(other)
    with pytest.raises(InputError, match="MAPPED ROOM=DESIGN ROOM"):
        site.compare(design(), "Room 2")
    with pytest.raises(NotFoundError, match="no room 'Rom 3'"):
        site.compare(design(), "Room 2=Rom 3")


def test_the_command_names_the_rooms_of_a_2d_map_and_marks_the_plan(tmp_path):
    def run(*options):
        result = CliRunner().invoke(
            app, ["compare", str(tmp_path / "design.ifc"), "--db", str(tmp_path / "site"), *options]
        )
        assert result.exit_code == 0, result.exception
        with pix2g_kg.open(tmp_path / "site") as opened:
            return result.stdout, {row["room"] for row in opened.query("rooms")}

    pix2g_kg.build(export(designed(built()), tmp_path / "map.yaml")[0], db=tmp_path / "site")
    drawn = change(without(design(storeys=2), "s1:door:3"), "s1:room:4", name="=Tea & <b>")
    foreign(without(without(drawn, "s1:door:1"), "s1:door:6"), tmp_path / "design.ifc")
    text, names = run()
    assert "2 fits tie" in text
    assert "=Tea & <b>" not in names

    hint = next(shlex.split(line)[1] for line in text.splitlines() if line.startswith("  --hint") and "=Room 1" in line)
    text, names = run("--hint", hint, "--format", "json", "--plan", str(tmp_path / "plan.svg"))
    assert names == {"Room 1", "Room 2", "Room 3", "=Tea & <b>"}
    assert [(row["change"], row["element"]) for row in json.loads(text)["differences"]] == [("extra", "door")] * 2
    assert "built, not designed" in (tmp_path / "plan.svg").read_text()
    assert json.loads(run("--hint", hint, "--format", "json")[0])["renamed"] == 0

    with pix2g_kg.open(tmp_path / "site") as opened:
        opened.rename("=Tea & <b>", "Operator's own")
    assert "Operator's own" in run("--hint", hint)[1]
