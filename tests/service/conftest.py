import pytest

from tests.exporters.buildings import office, saved
from tests.service.rig import mapped, serving


@pytest.fixture(scope="session")
def furnished(tmp_path_factory):
    """Two storeys with objects and a robot, and no map. The service only reads it."""
    db = saved(office(objects_per_room=5), tmp_path_factory.mktemp("furnished") / "site")
    with serving(db, "--read-only") as server:
        yield server


@pytest.fixture(scope="session")
def _correctable(tmp_path_factory):
    with serving(mapped(tmp_path_factory.mktemp("correctable") / "site")) as server:
        yield server


@pytest.fixture
def correctable(_correctable):
    """Three mapped rooms and a corridor. Corrections are undone after each test."""
    yield _correctable
    for correction in reversed(_correctable.http.get("/v1/corrections").json()["corrections"]):
        _correctable.http.post("/v1/undo", json={"id": correction["id"]}).raise_for_status()
