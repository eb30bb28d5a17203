import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import anyio
import pytest
from mcp import Client, StdioServerParameters

from pix2g_kg.service.catalogue import catalogue
from tests.conftest import unavailable
from tests.service.rig import PIX2G

DOCS = Path(__file__).parents[2] / "docs"
TEXT = "".join((DOCS / name).read_text() for name in ("api.md", "routes.md", "mcp.md", "page.md"))


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", TEXT, re.DOTALL)


@pytest.fixture
def localised(furnished, tmp_path, monkeypatch):
    (tmp_path / "pix2g-site").symlink_to(furnished.db)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", f"{Path(PIX2G).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    return lambda example: example.replace("http://127.0.0.1:8765", furnished.url)


@pytest.mark.parametrize("number", range(len(blocks("python"))))
def test_the_python_examples_run(localised, capsys, number):
    exec(localised(blocks("python")[number]), {})
    assert capsys.readouterr().out


@pytest.mark.parametrize("number", range(len(blocks("sh"))))
def test_the_shell_examples_run(localised, number):
    if not shutil.which("curl"):
        unavailable("the examples need curl")
    done = subprocess.run(["sh", "-ec", localised(blocks("sh")[number])], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "Room 2" in done.stdout


def test_the_hosts_settings_start_a_server_that_gives_the_outline_shown(localised):
    async def outline():
        async with Client(StdioServerParameters(**json.loads(blocks("json")[0])["mcpServers"]["building"])) as session:
            return (await session.call_tool("outline", {"node": "storey:1"})).content[0].text

    assert anyio.run(outline).startswith(blocks("text")[0])


def test_every_operation_is_documented():
    manual = "".join(page.read_text() for page in DOCS.glob("*.md"))
    assert [name for name in catalogue() if not re.search(rf"[`/.]{name}\b", manual)] == []
