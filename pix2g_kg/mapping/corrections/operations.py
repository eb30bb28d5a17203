"""The corrections as methods, the same on an open site, a live mapper, the service and its client."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Concatenate, ParamSpec, Protocol, get_type_hints

from typing_extensions import TypedDict

from pix2g_kg.mapping.corrections import kinds
from pix2g_kg.schema.marks import timeless, writes

Arguments = ParamSpec("Arguments")


class Corrected(TypedDict):
    """`id` is what `undo` takes."""

    id: int


class Corrections(TypedDict):
    """Each has `id`, `operation`, `kind`, its arguments, `summary`, `in_force`, `position`, and the name and type
    that its node `was`. If it is not in force, `summary` says why."""

    corrections: list[dict[str, Any]]


class Writer(Protocol):
    """A mapper, or whatever stands in for one."""

    def correct(self, correction: kinds.Correction) -> int: ...
    def undo(self, id: int) -> Corrected: ...
    def corrections(self) -> Corrections: ...


OPERATIONS: dict[object, str] = {}
"""The name of the method for each kind."""


def _method(
    name: str, kind: Callable[Arguments, kinds.Correction]
) -> Callable[Concatenate[Correcting, Arguments], Corrected]:
    """A method with the kind's fields as its arguments."""

    def method(self: Correcting, /, *args: Arguments.args, **options: Arguments.kwargs) -> Corrected:
        return {"id": self._writer().correct(kind(*args, **options))}

    own = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    method.__dict__["__signature__"] = inspect.Signature([own, *inspect.signature(kind).parameters.values()])
    method.__annotations__ = get_type_hints(kind, include_extras=True) | {"return": Corrected}
    method.__name__, method.__doc__ = name, kind.__doc__
    OPERATIONS[kind] = name
    return writes(method)


class Correcting:
    rename = _method("rename", kinds.Rename)
    retype = _method("retype", kinds.Retype)
    annotate = _method("annotate", kinds.Annotate)
    mark_no_go = _method("mark_no_go", kinds.NoGo)
    merge_rooms = _method("merge_rooms", kinds.Merge)
    split_room = _method("split_room", kinds.Split)
    delete_room = _method("delete_room", kinds.DeleteRoom)
    delete_object = _method("delete_object", kinds.Delete)
    add_door = _method("add_door", kinds.AddDoor)
    delete_opening = _method("delete_opening", kinds.DeleteOpening)
    add_wall = _method("add_wall", kinds.AddWall)
    delete_wall = _method("delete_wall", kinds.DeleteWall)
    set_door = _method("set_door", kinds.SetDoor)
    add_lift = _method("add_lift", kinds.AddLift)
    add_place = _method("add_place", kinds.AddPlace)

    @writes
    def undo(self, id: Annotated[int, "From the correction's answer, or from `corrections`."]) -> Corrected:
        """Take a correction back."""
        return self._writer().undo(id)

    @timeless
    def corrections(self) -> Corrections:
        """The operators' corrections, oldest first, and whether each is still in force."""
        return self._writer().corrections()

    def _writer(self) -> Writer:
        raise NotImplementedError


def correcting_methods() -> dict[str, Callable[..., Any]]:
    return {name: method for name, method in vars(Correcting).items() if not name.startswith("_")}
