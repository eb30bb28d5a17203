from importlib.metadata import version

from typer.testing import CliRunner

from pix2g_kg.cli.app import app


def test_the_version_is_the_installed_one():
    assert CliRunner().invoke(app, ["--version"]).stdout == f"pix2g {version('pix2g-kg')}\n"
