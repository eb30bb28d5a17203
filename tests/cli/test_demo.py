import pytest
from typer.testing import CliRunner

import pix2g_kg
from pix2g_kg.cli.app import app
from pix2g_kg.schema.errors import SiteError
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.scoring import match_rooms, offices_with_chairs

SEED = 0


@pytest.fixture(scope="module")
def demo(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")

    def run(seed=SEED):
        options = ["--db", folder / "site", "--out", folder / "out", "--storeys", 1, "--rooms", 4, "--seed", seed]
        return CliRunner().invoke(app, ["demo", *map(str, options)], catch_exceptions=False).stdout

    return folder, run, run()


def test_the_demo_names_the_true_offices_with_chairs_and_writes_its_files(demo):
    folder, _, printed = demo
    world = make_office(SEED, 1, 4, yaw=0.0)
    with pix2g_kg.open(folder / "site") as site:
        graph, answer = site.graph(), site.query("offices_with_chairs")
    rooms = match_rooms(world, graph)
    assert {row["uid"] for row in answer} == {rooms[index].uid for index in offices_with_chairs(world)}
    assert answer and all(row["office"] in printed for row in answer)
    assert graph.seq > 10
    assert sorted(path.suffix for path in (folder / "out").iterdir()) == [".ifc", ".png", ".ttl"]


def test_a_second_run_gives_the_same_answer(demo):
    _, run, printed = demo
    assert run() == printed


def test_the_demo_leaves_another_site_alone(demo):
    _, run, printed = demo
    with pytest.raises(SiteError, match="--replace"):
        run(SEED + 1)
    assert run() == printed
