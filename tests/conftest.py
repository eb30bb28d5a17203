import os
from pathlib import Path

import pytest
from hypothesis import settings

from tests.server.launcher import Neo4jServer, missing_tools

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")
# Tests never touch the developer's own server.
for name in ("PIX2G_NEO4J", "NEO4J_DATABASE"):
    os.environ.pop(name, None)


def unavailable(reason):
    """Skips, except in CI, where everything must be there."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    folder = Path(os.environ.get("PIX2G_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        unavailable(f"no public test data at {folder}; set PIX2G_TEST_DATA")
    return folder


@pytest.fixture(scope="session")
def neo4j(tmp_path_factory):
    """A real server, which all tests share: `.uri` and `.auth`. Its password is in the environment from here on."""
    if missing := missing_tools():
        unavailable(f"Neo4j needs {' and '.join(missing)} on the PATH")
    with Neo4jServer(tmp_path_factory.mktemp("neo4j")) as server, pytest.MonkeyPatch.context() as patch:
        for name, value in server.environment.items():
            patch.setenv(name, value)
        yield server


@pytest.fixture
def empty_neo4j(neo4j):
    neo4j.run("MATCH (n) DETACH DELETE n")
    return neo4j
