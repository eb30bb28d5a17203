"""What changed since a moment, from the site folder's log."""

from __future__ import annotations

import re
import time
from datetime import datetime
from typing import Any

from pix2g_kg.schema.errors import InputError
from pix2g_kg.schema.graph import Graph, Node
from pix2g_kg.store.folder import SiteFolder

COLUMNS = "change", "label", "uid", "name", "type", "before", "after"
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_BOOKKEEPING = {"last_seen", "last_delta", "sightings", "confidence"}
"""Seeing a thing again changes these, but not the thing."""


def parse_time(text: str) -> float:
    """Seconds since the Unix epoch, an ISO date and time (local unless it says), or an age such as 10m."""
    text = text.strip()
    if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", text):
        return time.time() - float(age[1]) * _SECONDS[age[2]]
    try:
        return float(text) if re.fullmatch(r"\d+(\.\d*)?", text) else datetime.fromisoformat(text).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text!r} is not a time. Give seconds since 1970, a date such as 2026-05-01T14:30, or an age such as 10m."
        ) from None


def changes_since(folder: SiteFolder, since: float) -> list[dict[str, Any]]:
    """The net change of each node: 'added', 'removed', or 'changed' with the values `before` and `after`."""
    with folder.steady():
        then, now = folder.graph(since), folder.graph()
    rows = [_row("removed", node) for uid, node in then.nodes.items() if uid not in now.nodes]
    for uid, node in now.nodes.items():
        if uid not in then.nodes:
            rows.append(_row("added", node))
            continue
        old, new = _facts(then, uid), _facts(now, uid)
        if names := sorted(name for name in (old.keys() | new.keys()) - _BOOKKEEPING if old.get(name) != new.get(name)):
            rows.append(_row("changed", node, *({name: facts.get(name) for name in names} for facts in (old, new))))
    return rows


def _facts(graph: Graph, uid: str) -> dict[str, Any]:
    parent = graph.parent(uid)
    leads_to = sorted(room.uid for room in graph.targets(uid, "LEADS_TO"))
    return graph.nodes[uid].props | {"parent": parent and parent.uid, "leads_to": leads_to}


def _row(change: str, node: Node, before: object = None, after: object = None) -> dict[str, Any]:
    return dict(zip(COLUMNS, (change, node.label, node.uid, node["name"], node["type"], before, after), strict=True))
