"""Real pixels go through a worker and the default models, and come back as phrases and photographs."""

import base64
import io
import json
import os
import subprocess
import sys

import anyio
import pytest
from mcp import Client, StdioServerParameters
from PIL import Image

import pix2g_kg
from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.packing import pack
from pix2g_kg.semantics.vision.models import CONVERTERS
from tests.service.rig import PIX2G, mapped, serving


@pytest.fixture(scope="module")
def kitchen(data, tmp_path_factory):
    """The mapper has stopped by the time that the tests ask."""
    home = tmp_path_factory.mktemp("kitchen")
    (frames := home / "frames").mkdir()
    for file in (data / "kitchen_rgbd").iterdir():
        if not file.name.startswith("frame") or 170 <= int(file.name[6:12]) <= 320:
            (frames / file.name).symlink_to(file)
    with serving(home / "site") as server:
        subprocess.run([PIX2G, "worker", frames, "--to", server.url], cwd=home, check=True)
    return home / "site"


def image_of(picture):
    return Image.open(io.BytesIO(base64.b64decode(picture["data"])))


def test_phrases_find_things_by_colour_use_and_look(kitchen):
    with pix2g_kg.open(kitchen) as site:
        assert site.find("a white coffee mug")["matches"][0]["colour"] == "white"
        assert site.find("somewhere to sit")["matches"][0]["type"] == "chair"
        by_look = site.find("leaflets")
        assert by_look["matches"][0]["type"] == "book"
        assert "by their look" in by_look["note"]
        assert site.find("a green mug")["matches"] == []
        assert "has been seen" in site.find("suitcase")["note"]
        assert "Cannot see" in site.find("trombone")["note"]
        assert "last look" in site.find("people")["note"]
        assert max(len(pack(node)) for node in site.graph().labelled("Object")) < 400


def test_the_core_install_answers_from_the_cached_models_and_says_when_they_are_missing(kitchen, tmp_path):
    script = f"""
import json, sys
sys.modules.update(dict.fromkeys({CONVERTERS}))
import pix2g_kg
print(json.dumps(pix2g_kg.open(sys.argv[1]).find("leaflets")))
"""
    command = [sys.executable, "-c", script, kitchen]
    assert json.loads(subprocess.check_output(command))["matches"]
    without = json.loads(subprocess.check_output(command, env=os.environ | {"PIX2G_MODELS": str(tmp_path)}))
    assert "python -m pix2g_kg.semantics.vision" in without["note"]


def test_a_photograph_comes_the_same_from_python_http_and_mcp(kitchen):
    with pix2g_kg.open(kitchen) as site:
        picture = site.picture("white mug")
    assert image_of(picture).format == "JPEG"
    assert min(image_of(picture).resize((3, 3)).getpixel((1, 1))) > 150
    with serving(kitchen) as server:
        assert server.http.post("/v1/picture", json={"uid": picture["uid"]}).json() == picture

    async def ask():
        tools = StdioServerParameters(command=PIX2G, args=["mcp", "--db", str(kitchen)], env=dict(os.environ))
        async with Client(tools) as session:
            return (await session.call_tool("picture", {"uid": picture["uid"]})).content[0]

    image = anyio.run(ask)
    assert (image.type, image.mime_type, image.data) == ("image", "image/jpeg", picture["data"])


def test_a_room_and_a_storey_have_plans_and_a_door_shows_its_storey(tmp_path):
    with pix2g_kg.open(mapped(tmp_path / "site")) as site:
        assert image_of(site.picture("room:1")).format == "PNG"
        assert site.picture("door:1")["data"] == site.picture("storey:1")["data"] != site.picture("room:1")["data"]
        assert "no photograph" in site.picture("door:1")["note"]
        with pytest.raises(InputError, match="Name an object, a room or a storey"):
            site.picture("building:1")
