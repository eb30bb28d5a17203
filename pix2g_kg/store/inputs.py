"""The files that a site was built from, known by their place and by their content."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.settings import saved_settings
from pix2g_kg.store import migration, records
from pix2g_kg.store.folder import SiteFolder

MARKED_BYTES = 65_536


def mark_of(path: Path) -> str:
    with path.open("rb") as file:
        return f"{path.stat().st_size}-{hashlib.sha256(file.read(MARKED_BYTES)).hexdigest()[:16]}"


def input_files(paths: Iterable[Path]) -> list[records.InputFile]:
    return [records.InputFile(path.resolve().as_uri(), mark_of(path)) for path in dict.fromkeys(paths)]


def is_input(folder: SiteFolder, path: Path) -> bool:
    (file,) = input_files([path])
    if is_among_inputs(folder, file):
        return True
    unlisted = {known.stream for known in _inputs(folder) if not known.files}
    return bool(unlisted) and not unlisted.isdisjoint(_former_fingerprints(folder, path))


def is_among_inputs(folder: SiteFolder, file: records.InputFile) -> bool:
    return any(own.path == file.path or own.mark == file.mark for known in _inputs(folder) for own in known.files)


def _former_fingerprints(folder: SiteFolder, path: Path) -> Iterator[str]:
    """Format 1 listed no files. This is what it would have called the file, or a map whose image it may be."""
    from pix2g_kg.ingest.sources import open_source

    with path.open("rb") as file:
        yield hashlib.file_digest(file, "sha256").hexdigest()
    settings = saved_settings(_record(folder, "settings", dict) or {})
    maps = path.parent.glob("*.yaml") if path.suffix.lower() in (".pgm", ".png") else [path]
    for candidate in maps:
        robots = {
            "robot",
            candidate.name.partition(".")[0],
            *(node["name"] for node in folder.graph().labelled("Robot")),
        }
        for robot in robots:
            with suppress(InputError):
                source = open_source(candidate, settings, robot=robot)
                if any(path.samefile(file) for file in source.files):
                    yield source.former_fingerprint


def _inputs(folder: SiteFolder) -> list[records.Input]:
    return _record(folder, "inputs", list[records.Input]) or []


def _record(folder: SiteFolder, key: str, kind: Any) -> Any:
    """Format 1 kept `inputs` and `settings` inside `mapper`."""
    data = folder.state(key)
    if folder.format == 1 and (data := folder.state("mapper")):
        data = migration.in_format_2("mapper", data)[key]
    return data and records.decode(data, kind)
