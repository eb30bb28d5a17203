"""The library of named queries: plain .cypher files, whose opening comments say what they do and take."""

from __future__ import annotations

import re
from functools import cache
from pathlib import Path
from typing import Any

import msgspec

from pix2g_kg.queries.cypher.mistakes import nearest
from pix2g_kg.schema.errors import NotFoundError, QueryError

_IN_WHEEL, _IN_CHECKOUT = Path(__file__).with_name("library"), Path(__file__).parents[2] / "queries"
_PARAMETER = re.compile(r"^// \$(\w+) \((string|integer|float)(?: = (.+?))?\): (.+)$", re.MULTILINE)
_LABELLED_NODE = re.compile(r"(\(\w*:[A-Z][\w|]*)(?: \{|(\)))")
KINDS: dict[str, type] = {"string": str, "integer": int, "float": float}


class Parameter(msgspec.Struct, frozen=True):
    kind: str
    """A key of KINDS."""
    meaning: str
    default: str | float | None = None
    """None if it must be given."""


class NamedQuery(msgspec.Struct, frozen=True):
    name: str
    summary: str
    parameters: dict[str, Parameter]
    cypher: str

    def bind(self, given: dict[str, Any]) -> dict[str, Any]:
        """Adds the defaults. Text that spells a number will do for a number."""
        takes = ", ".join(f"{name} ({about.meaning})" for name, about in self.parameters.items()) or "none"
        if unknown := given.keys() - self.parameters.keys():
            raise QueryError(f"{self.name} has no parameter {min(unknown)!r}. It takes: {takes}.")
        bound: dict[str, Any] = {}
        for name, about in self.parameters.items():
            value = given.get(name, about.default)
            if value is None:
                raise QueryError(f"{self.name} needs the parameter {name!r}: {about.meaning}.")
            try:
                bound[name] = msgspec.convert(value, KINDS[about.kind], strict=False)
            except msgspec.ValidationError:
                raise QueryError(f"{name} must be of kind {about.kind}, not {value!r:.80}.") from None
        return bound

    def within_site(self) -> str:
        """The same query, kept to the nodes whose `site` is `$site`. The files leave that out to run anywhere."""
        return _LABELLED_NODE.sub(lambda node: f"{node[1]} {{site: $site{'})' if node[2] else ', '}", self.cypher)


@cache
def named_queries() -> dict[str, NamedQuery]:
    folder = _IN_WHEEL if _IN_WHEEL.is_dir() else _IN_CHECKOUT
    return {file.stem: _read(file) for file in sorted(folder.glob("*.cypher"))}


def find(text: str) -> NamedQuery | None:
    """None if `text` is Cypher, which is never a single word."""
    if not re.fullmatch(r"[\w-]+", name := text.strip().removesuffix(".cypher")):
        return None
    library = named_queries()
    if query := library.get(name.lower().replace("-", "_")):
        return query
    raise NotFoundError(f"there is no named query {name[:80]!r}. {nearest(name, library)}")


def _read(file: Path) -> NamedQuery:
    text = file.read_text(encoding="utf-8")
    parameters = {
        name: Parameter(kind, meaning, KINDS[kind](default.strip("'")) if default else None)
        for name, kind, default, meaning in _PARAMETER.findall(text)
    }
    return NamedQuery(file.stem, text.splitlines()[0].removeprefix("// "), parameters, text)
