"""pix2g correct"""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from pix2g_kg.cli.options import Db, Neo4j
from pix2g_kg.cli.query import RowFormat, print_rows
from pix2g_kg.schema.errors import InputError
from pix2g_kg.store import DEFAULT_DB

if TYPE_CHECKING:
    from inspect import Signature

_PARAM = "An argument. A point is 1,2 or [1, 2]. A list is a,b or JSON, or give the name once for each item."
_COLUMNS = ["id", "operation", "in_force", "summary"]


def correct(
    operation: Annotated[
        str | None, typer.Argument(help="Such as merge_rooms, undo or corrections. Leave it out to list them all.")
    ] = None,
    param: Annotated[list[str] | None, typer.Option("--param", metavar="NAME=VALUE", help=_PARAM)] = None,
    row_format: RowFormat = "table",
    db: Db = None,
    neo4j: Neo4j = None,
) -> None:
    """Correct the model, also while `serve` holds the site. Each correction can be undone."""
    import inspect

    import msgspec

    from pix2g_kg.mapping.corrections.operations import correcting_methods
    from pix2g_kg.queries.cypher.mistakes import nearest
    from pix2g_kg.service.correcting import correcting

    methods = correcting_methods()
    if operation is None:
        rows = [
            {"name": name, "parameters": " ".join(_names(inspect.signature(method))), "does": inspect.getdoc(method)}
            for name, method in methods.items()
        ]
        print_rows(list(rows[0]), rows, row_format)
        return
    name = operation.replace("-", "_")
    if name not in methods:
        raise InputError(f"There is no correction {operation[:80]!r}. {nearest(name, methods)}")
    arguments = _arguments(methods[name], param or [])
    with correcting(db or DEFAULT_DB, neo4j) as site:
        answer = getattr(site, name)(**arguments)
        listed = site.corrections()["corrections"]
    if name == "corrections":
        print_rows(_COLUMNS, listed, row_format)
    elif row_format == "json":
        typer.echo(msgspec.json.encode(answer))
    elif name == "undo":
        typer.echo(f"Correction {answer['id']} is undone.")
    else:
        summaries = {each["id"]: each["summary"] for each in listed}
        typer.echo(f"Correction {answer['id']}: {summaries.get(answer['id'], 'undone already.')}")


def _names(signature: Signature) -> list[str]:
    return list(signature.parameters)[1:]


def _arguments(method: Any, params: list[str]) -> dict[str, Any]:
    """Each value is read as the type of its argument, so a room called 101 stays text."""
    import inspect
    from typing import get_type_hints

    from pix2g_kg.queries.cypher.mistakes import nearest

    signature, hints = inspect.signature(method), get_type_hints(method)
    given: dict[str, list[str]] = {}
    for text in params:
        name, equals, value = text.partition("=")
        name = name.strip()
        if not equals:
            raise InputError(f"--param {text!r} has no value. Write it as NAME=VALUE, such as --param uid=room:3.")
        if name not in _names(signature):
            raise InputError(f"{method.__name__} has no argument {name[:80]!r}. {nearest(name, _names(signature))}")
        given.setdefault(name, []).append(value)
    for name in _names(signature):
        if name not in given and signature.parameters[name].default is inspect.Parameter.empty:
            raise InputError(f"{method.__name__} needs --param {name}=VALUE.")
    return {name: _value(texts, hints[name]) for name, texts in given.items()}


def _value(texts: list[str], kind: Any) -> Any:
    import msgspec

    readings: list[Any] = [texts[0], _items(texts[0]), [_items(texts[0])]] if len(texts) == 1 else []
    readings += [texts, [_items(text) for text in texts]]
    for reading in readings:
        try:
            return msgspec.convert(reading, kind, strict=False)
        except msgspec.ValidationError:
            continue
    return texts[0] if len(texts) == 1 else texts  # The correction says what it takes instead.


def _items(text: str) -> Any:
    """A list, from JSON or from values parted by commas."""
    import msgspec

    try:
        return msgspec.json.decode(text, type=list)
    except (msgspec.DecodeError, RecursionError):
        return [item.strip(" '\"") for item in text.strip("[]() ").split(",") if item.strip()]
