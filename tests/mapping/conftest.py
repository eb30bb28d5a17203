import pytest

from pix2g_kg.mapping.mapper import Mapper
from pix2g_kg.store.folder import SiteFolder
from tests.mapping.floors import assert_sound


@pytest.fixture
def open_mapper(tmp_path):
    """Opening a name again abandons its last mapper, as a crash would. Every commit is checked."""
    folders = {}

    def open_one(name="site", **options):
        if name in folders:
            folders[name].close()
        folders[name] = SiteFolder.open(tmp_path / name, write=True)
        mapper = Mapper(folders[name], **options)
        mapper.on_commit.append(lambda _: assert_sound(mapper.graph))
        return mapper

    yield open_one
    for folder in folders.values():
        folder.close()
