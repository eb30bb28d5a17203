import pytest

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import Settings, load_settings


def test_a_file_from_windows_loads(tmp_path):
    (tmp_path / "réglages 1.TOML").write_bytes(b'\xef\xbb\xbfunits = "mm"\r\n\r\n[ros]\r\nmin_range = 1\r\n')
    settings = load_settings(tmp_path / "réglages 1.TOML")
    assert (settings.units, settings.ros.min_range) == ("mm", 1.0)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('unit = "mm"', "unknown field `unit`.*units"),
        ('[ros]\ntopic = "/scan"', "unknown field `topic`.*ros.topics"),
        ('units = "yards"', "yards"),
        ("[ros]\nmax_range = -1", "max_range"),
        ("units: mm", "key = value"),
        ("a = " + "[" * 5000, "nested too deeply"),
        ("a" + ".a" * 30_000 + " = 1", "nested too deeply"),
        ("#" * 100_000, "too large"),
        (None, "Cannot read"),
    ],
    ids=range(9),
)
def test_a_mistake_is_named(tmp_path, text, words):
    if text:
        (tmp_path / "a.toml").write_text(text)
    with pytest.raises(InputError, match=words):
        load_settings(tmp_path / "a.toml")


@pytest.mark.parametrize("name", ["", " ", "forklift, pallet jack", "two\nlines", "x" * 100])
def test_a_class_that_is_no_short_name_is_refused(name):
    with pytest.raises(InputError, match="classes lists short names"):
        Settings(classes=(name,))
