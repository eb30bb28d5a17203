"""Long answers as short text, for a language model. Names are quoted, since people typed them."""

from __future__ import annotations

import itertools

import msgspec

from pix2g_kg.queries import answers


def of_tour(tour: answers.Tour) -> str:
    """Waypoints are left out, unless poses were asked for."""
    if any("legs" in leg for leg in tour["legs"]):
        return msgspec.json.encode(tour).decode()
    lines = [f"{tour['length']:g} m for a robot {tour['min_width']:g} m wide, in this order:"]
    for stop, leg in itertools.zip_longest(tour["stops"], tour["legs"]):
        name = f"{_short(stop['uid'])} {stop['name']!r}".strip() if stop else "back to the start"
        by = "".join(f", by {stair['name']!r}" for stair in leg["stairs"])
        lines.append(" ".join([f"{name}: {leg['length']:g} m{by}.", *leg["warnings"]]))
    return "\n".join([*lines, *tour["warnings"], "`route` gives the waypoints of any leg."])


def of_changes(answer: answers.ChangesSince) -> str:
    lines = [f"{len(answer['changes'])} of {answer['total']} changes. {answer['note']}"]
    for change in answer["changes"]:
        room = f" in {change['room']!r}" if change["room"] else ""
        lines.append(f"{_short(change['uid'])} {change['name']!r}{room}: {change['what']}")
    return "\n".join(lines)


def _short(uid: str) -> str:
    return uid.partition(":")[2]
