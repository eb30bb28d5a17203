"""Brings a site of format 1 up to format 2. It works on plain values, so it needs nothing of the old code."""

from __future__ import annotations

from sqlite3 import Connection
from typing import Any

from pix2g_kg.schema.packing import pack, unpack
from pix2g_kg.store import database, log, records
from pix2g_kg.store.migration_of_corrections import correction_records

_SIGHTING = "robot", "time", "label", "score", "eye", "offsets", "sides", "bottom", "top", "floor", "colours", "dense"
_BOX = "centre", "size", "yaw"
_STAIR = "footprint", "path", "width"


def migrate(db: Connection) -> None:
    """One transaction, so a site that is killed on the way stays whole in format 1."""
    with database.transaction(db, write=True):
        log.add_door_states(db)
        _migrate_corrections(db)
        changed = "key IN ('mapper', 'map/state', 'rooms/retired') OR key LIKE 'contents/%'"
        for (old_key,) in db.execute(f"SELECT key FROM state WHERE {changed}").fetchall():
            (data,) = db.execute("SELECT value FROM state WHERE key = ?", (old_key,)).fetchone()
            db.executemany("REPLACE INTO state VALUES (?, ?)", in_format_2(old_key, data).items())
        db.execute("PRAGMA user_version = 2")


def _migrate_corrections(db: Connection) -> None:
    rows = dict(db.execute("SELECT key, value FROM state WHERE key IN ('corrections', 'mapper')"))
    if "corrections" not in rows:
        return
    state, progress = (records.decode(rows[key], Any) for key in ("corrections", "mapper"))
    tracks = [unpack(data, Any) for (data,) in db.execute("SELECT value FROM state WHERE key LIKE 'contents/track/%'")]
    deleted = [track for track in tracks if track["suppressed"]]
    centres = {track["uid"]: _named(_BOX, track["box"])["centre"] for track in deleted}
    graph = log.graph(db, db.execute("SELECT seq FROM site").fetchone()[0])
    for key, entry in correction_records(state, graph, centres, progress["counters"]).items():
        db.execute("INSERT INTO state VALUES (?, ?)", (key, records.encode(key, entry)))
    db.execute("DELETE FROM state WHERE key = 'corrections'")
    if deleted:
        # Their objects return to the measured graph at the next update, under the corrections that delete them.
        head = unpack(db.execute("SELECT value FROM state WHERE key = 'contents/head'").fetchone()[0], Any)
        head["unpublished_tracks"] += [track["number"] for track in deleted]
        db.execute("UPDATE state SET value = ? WHERE key = 'contents/head'", (pack(head),))


def in_format_2(key: str, data: bytes) -> dict[str, bytes]:
    """The entries that take the place of one entry of format 1."""
    value = unpack(data, Any) if key.startswith("contents/") else records.decode(data, Any)
    entries = {key: value}
    if key == "mapper":
        finished = value.pop("finished")
        entries["inputs"] = [{"stream": stream, "finished": stream in finished} for stream in value.pop("inputs")]
        entries["settings"] = value.pop("settings")
        entries["lattice"] = records.Lattice()
    elif key == "map/state":
        value["stairs"] = [_named(_STAIR, stair) for stair in value["stairs"]]
        for sensor in value["sensors"].values():
            sensor["tracker"] = sensor.pop("footing")
    elif key == "rooms/retired":
        entries[key] = [_named(("level", "node"), room) for room in value]
    elif key == "contents/head":
        value["ended"] = [_named(("node", "heir"), ended) for ended in value["ended"]]
    elif key.startswith("contents/track/"):
        value["sightings"] = [_named(_SIGHTING, sighting) for sighting in value["sightings"]]
        del value["suppressed"]
        value["box"] = _named(_BOX, value["box"])
    return {name: records.encode(name, entry) for name, entry in entries.items()}


def _named(names: tuple[str, ...], values: list[Any]) -> dict[str, Any]:
    return dict(zip(names, values, strict=True))
