"""Whether two tracks are the same object. Distance between centres would split a long table and join two chairs."""

from __future__ import annotations

import math

from pix2g_kg.semantics.tracks import Track, likeness

SAME = 0.4
"""The affinity from which two tracks are one object."""
REGISTRATION_ERROR = 0.08
"""Metres by which poses and calibration may put two views of one surface apart."""
_MARGIN = REGISTRATION_ERROR / 2


def affinity(first: Track, second: Track) -> float:
    """0 to 1, from how far their points and boxes overlap, and from their colours."""
    apart = math.dist(first.box.centre, second.box.centre)
    if apart > first.box.radius + second.box.radius + 2 * REGISTRATION_ERROR:
        return 0.0
    is_renamed = first.label != second.label
    if is_renamed and not (
        first.box.holds_point(second.box.centre, _MARGIN) and second.box.holds_point(first.box.centre, _MARGIN)
    ):
        return 0.0  # They share under half their volume.
    alike = 0.5 + likeness(first.colours, second.colours) / 2
    if is_renamed:
        # A detector that wavers between two names still draws the same box.
        return _shared_volume(first, second) ** 2 * alike
    margin = REGISTRATION_ERROR * (1.5 if first.prior.stretches else 1)
    shared = max(second.box.share_of(first.probes, margin), first.box.share_of(second.probes, margin))
    if first.prior.stretches:
        return math.sqrt(shared) * alike
    close = max(0.0, 1 - apart / (1.3 * first.prior.size[0] + 2 * REGISTRATION_ERROR))
    return float(shared + close) / 2 * alike


def assign(pairs: list[tuple[float, int, int]], fresh: list[Track]) -> dict[int, int]:
    """Best first, from (affinity, index in `fresh`, number of a known track) to numbers by index."""
    matches: dict[int, int] = {}
    for score, index, number in sorted(pairs, reverse=True):
        # Two boxes in one frame are two things, unless the thing is long enough to be detected in parts.
        free = number not in matches.values() or (score > 2 * SAME and fresh[index].prior.stretches)
        if score >= SAME and index not in matches and free:
            matches[index] = number
    return matches


def _shared_volume(first: Track, second: Track) -> float:
    """The lesser of the two shares, so that a cup inside a shelf is not the shelf."""
    return min(first.box.share_within(second.box, _MARGIN), second.box.share_within(first.box, _MARGIN))
