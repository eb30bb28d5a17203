"""The manual's examples, run on files with the names that it gives them. The service's are in `service/test_docs`."""

import ast
import re
import shlex
import shutil
from pathlib import Path

import laspy
import numpy as np
import pytest
import typer.main
from msgspec.structs import replace
from PIL import Image
from typer.testing import CliRunner

import pix2g_kg
from pix2g_kg.cli.app import app
from pix2g_kg.schema.observations import Frame, Scan
from pix2g_kg.schema.settings import Settings, load_settings
from pix2g_kg.schema.transforms import moved, planar_pose
from pix2g_kg.simulation.mission import walk
from pix2g_kg.simulation.office import make_office
from pix2g_kg.simulation.recording import write_mcap
from tests.service.rig import serving

ROOT = Path(__file__).parents[1]
PAGES = {page.stem: page for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))}
OTHER_TEXTS = [
    ROOT / "CHANGELOG.md",
    ROOT / "ingest/README.md",
    ROOT / "docs/images/README.md",
    *ROOT.glob("training/*.md"),
]
NEEDS_MORE = re.compile(r"^(demo|serve|worker|sync|floor) |--neo4j|--site|my_rgbd_folder")
"""Commands that need a server, a robot or a model have tests of their own. Here their arguments are only parsed."""
WORLD = make_office(7, storeys=1, rooms_per_storey=4)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", PAGES[page].read_text(encoding="utf-8"), re.DOTALL)


def commands(page):
    lines = (line for block in blocks(page, "sh") for line in block.replace(r"\$", "$").splitlines())
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("pix2g ")]


@pytest.fixture(scope="module")
def mission():
    return list(walk(WORLD, 7, scan_rate=2, frame_rate=1, azimuths=900))


@pytest.fixture(scope="module")
def files(tmp_path_factory, mission):
    home, scans = tmp_path_factory.mktemp("files"), [each for each in mission if isinstance(each, Scan)]
    cloud = laspy.create(point_format=0)
    cloud.x, cloud.y, cloud.z = np.concatenate([moved(scan.map_from_sensor, scan.points) for scan in scans]).T
    for name in ("office.laz", "survey.laz"):
        cloud.write(home / name)
    for name in ("drive.mcap", "scout.mcap"):
        write_mcap(home / name, mission)
    carrier_from_map = np.linalg.inv(planar_pose(12.5, -3.0, np.pi / 2))
    write_mcap(home / "carrier.mcap", [replace(s, map_from_sensor=carrier_from_map @ s.map_from_sensor) for s in scans])
    (home / "site.toml").write_text(blocks("your-data", "toml")[0])
    Image.fromarray(np.pad(np.full((110, 210), 254, np.uint8), 4)).save(home / "flat.pgm")
    for name in ("flat.yaml", "map.yaml"):
        (home / name).write_text("image: flat.pgm\nresolution: 0.05\n")
    pix2g_kg.build(home / "office.laz", db=home / "warehouse")
    with pix2g_kg.open(home / "warehouse") as site:
        site.export(home / "design.ifc")
        site.export(home / "office.ply")
    return home


@pytest.fixture
def home(files, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "home"))


def run_commands(page):
    """Runs a page's commands in order, and returns what they printed."""
    printed = ""
    for words in commands(page):
        if NEEDS_MORE.search(" ".join(words) + " "):
            assert typer.main.get_command(app).commands[words[0]].make_context(words[0], words[1:])
        else:
            done = CliRunner().invoke(app, words, catch_exceptions=False)
            assert done.exit_code == 0 and done.output, (words, done.output)
            printed += done.output
    return printed


# The commands in `routes` name rooms of the site that `service/test_docs` runs them on.
@pytest.mark.parametrize("page", [page for page in sorted(PAGES.keys() - {"routes", "tutorial"}) if commands(page)])
def test_the_commands_run_in_order(home, page):
    if page in ("bim", "corrections", "cypher", "exports"):  # These begin with a site.
        shutil.copytree("warehouse", "pix2g-site")
    run_commands(page)


def test_the_tutorial_prints_what_it_shows(data, tmp_path, monkeypatch):
    def without_measures(text):
        return re.sub(r" *\d+\.\d+|-+|\d+ (?=walls)", "", text).split()

    monkeypatch.chdir(shutil.copytree(data / "rooms/slam/fr079", tmp_path / "home"))
    printed = " ".join(without_measures(run_commands("tutorial")))
    for shown in blocks("tutorial", "text"):
        assert " ".join(without_measures(shown)) in printed
    assert "Seminar room" in Path("building.ifc").read_text()


@pytest.mark.parametrize("page", [page for page in sorted(PAGES) if blocks(page, "toml")])
def test_the_settings_load(tmp_path, page):
    for block in blocks(page, "toml"):
        (tmp_path / "site.toml").write_text(block)
        assert load_settings(tmp_path / "site.toml") != Settings()


def example(page, number=0, **names):
    block = blocks(page, "python")[number]
    exec(block.replace("http://mapper:8000", names.get("url", "")), names)
    return names


def test_the_readme_builds_asks_and_exports(home, capsys):
    example("README")
    assert "'name': 'Room" in capsys.readouterr().out
    assert "IFCSPACE" in Path("office.ifc").read_text()


def test_a_place_is_added_and_taken_back(home):
    shutil.copytree("warehouse", "pix2g-site")
    CliRunner().invoke(app, commands("corrections")[0], catch_exceptions=False)
    assert example("corrections")["made"] == {"id": 2}


def test_the_environment_takes_a_step(home):
    env = example("exploration")["env"]
    env.reset(seed=0)
    assert env.step(0)[0] in env.observation_space


def test_a_simulated_mission_is_mapped_searched_and_labelled(home):
    example("simulation")
    frame = next(each for each in walk(WORLD, 7, scan_rate=0, depth=True) if isinstance(each, Frame))
    with pix2g_kg.open("simulated-site") as site:
        rooms = site.graph().labelled("Room")
        assert len(rooms) == len(WORLD.rooms)
        example("objects", 0, site=site)
        example("objects", 1, site=site)
        names = example("camera", site=site, points=np.array([[rooms[0][axis] for axis in "xyz"]]), frame=frame)
    assert Image.open("plan.png").format == "PNG"
    assert names["labeller"].names[names["codes"][0]] == "floor"
    assert names["image"].shape == frame.depth.shape


def test_a_robot_sends_its_scans(home, mission):
    scans = [(each.points, each.map_from_sensor, each.time) for each in mission if isinstance(each, Scan)]
    with serving(Path("fleet")) as server:
        example("robots", url=server.url, my_lidar=lambda: scans)
    with pix2g_kg.open("fleet") as site:
        assert [row["robot"] for row in site.query("robots")] == ["scout"]


def test_a_scan_is_mapped_in_process(home, capsys):
    example("robots", 1)
    (row,) = ast.literal_eval(capsys.readouterr().out)
    assert row["area"] == pytest.approx(25, rel=0.1)


@pytest.mark.parametrize("page", sorted([*PAGES.values(), *OTHER_TEXTS]), ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).replace(" ", "-") for heading in headings]
