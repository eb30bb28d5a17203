"""What an operator can overrule. Corrections are logged inputs, applied again after each segmentation."""

from __future__ import annotations

from msgspec import Struct


class _Correction(Struct, frozen=True, kw_only=True, tag_field="kind", tag=str.lower, forbid_unknown_fields=True):
    pass


class Rename(_Correction, frozen=True, kw_only=True):
    uid: str
    name: str


class Retype(_Correction, frozen=True, kw_only=True):
    uid: str
    type: str


class NoGo(_Correction, frozen=True, kw_only=True):
    uid: str
    closed: bool = True


class Delete(_Correction, frozen=True, kw_only=True):
    """Removes a false object."""

    uid: str


class Merge(_Correction, frozen=True, kw_only=True):
    """Joins neighbouring rooms of one storey."""

    uids: tuple[str, ...]


class Split(_Correction, frozen=True, kw_only=True):
    """Cuts a room along the line through two points."""

    uid: str
    start: tuple[float, float]
    end: tuple[float, float]


class AddLift(_Correction, frozen=True, kw_only=True):
    """Joins storeys by an elevator. There is one point on each."""

    points: tuple[tuple[float, float, float], ...]


Correction = Rename | Retype | NoGo | Delete | Merge | Split | AddLift
