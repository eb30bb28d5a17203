"""What `import pix2g_kg` offers: the command's operations, as typed calls."""

from __future__ import annotations

import functools
import logging
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from pix2g_kg.exporters.pictures import Pictures
from pix2g_kg.mapping.corrections.operations import Correcting, correcting_methods
from pix2g_kg.queries.near_misses import note_on
from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError, QueryLimitError
from pix2g_kg.store import DEFAULT_DB
from pix2g_kg.store.destination import Destination

if TYPE_CHECKING:
    from pix2g_kg.exporters.formats import Options
    from pix2g_kg.mapping.live import LiveMapper
    from pix2g_kg.mapping.offline import Built, Report
    from pix2g_kg.schema.settings import Choices

PathLike = str | os.PathLike[str]


def build(
    *inputs: PathLike,
    db: PathLike = DEFAULT_DB,
    neo4j: str | None = None,
    append: bool = False,
    replace: bool = False,
    online: bool = False,
    robot: str | None = None,
    level: int | Sequence[int] | None = None,
    settings: Choices | None = None,
    report: Report = lambda *_: None,
) -> Built:
    """Maps files into the site folder `db`. Given the same input again it resumes, or does nothing.

    `online` replays a recording as a robot would map it, delta by delta, so that the site has a history. `level`
    is the storey of input without heights: one for all inputs, or one for each. Of `settings`, only those that are not
    at their defaults change the site's; a dictionary can also set one back.
    """
    from pix2g_kg.mapping.offline import build_design, build_site

    if not inputs:
        raise InputError("Give at least one map, cloud, recording or design model to build from.")
    into = Destination(Path(db), neo4j, append, replace, settings)
    if any(map(is_design, inputs)):
        from pix2g_kg.design.reading import read_design

        if len(inputs) > 1 or append:
            raise InputError("A design model makes a site by itself. To set it against a map, use `pix2g compare`.")
        report("Reading", 0, None)
        return build_design(Path(inputs[0]), read_design, into)
    levels = list(level) if isinstance(level, Sequence) else [level]
    if len(levels) not in (1, len(inputs)):
        raise InputError(f"Give --level once for all the inputs, or once for each of the {len(inputs)}.")
    levels *= len(inputs) // len(levels)
    return build_site(inputs, into, online=online, robot=robot, levels=levels, report=report)


def is_design(name: PathLike) -> bool:
    return Path(name).suffix.lower() in (".ifc", ".ifczip")


def live(db: PathLike = DEFAULT_DB, *, neo4j: str | None = None, settings: Choices | None = None) -> LiveMapper:
    """Online mode, for observations from Python. Use it as a context manager."""
    from pix2g_kg.mapping.live import LiveMapper

    return LiveMapper(Path(db), neo4j, settings)


class Site(Pictures, Correcting):
    """A site to ask questions of, and to correct. It is always current, even while another process maps."""

    def __init__(self, reader: Reader, neo4j: str | None = None) -> None:
        super().__init__(reader)
        self.graph, self._neo4j = reader.graph, neo4j

    def query(self, cypher_or_name: str, /, **params: Any) -> list[dict[str, Any]]:
        """Raises `QueryLimitError` rather than return part of an answer; `reader.query` takes other limits."""
        result = self.reader.query(cypher_or_name, params)
        if result.truncated:
            raise QueryLimitError(f"The answer has more than {len(result.rows):,} rows. Page it with SKIP and LIMIT.")
        if note := note_on(cypher_or_name, params, result.rows, self.reader):
            logging.getLogger(__name__).warning("%s", note)
        return result.rows

    def export(self, path: PathLike, **options: Unpack[Options]) -> list[Path]:
        """The extension picks the format. Returns the files written."""
        from pix2g_kg.exporters.formats import export_from

        return export_from(self.reader, Path(path), **options)

    def close(self) -> None:
        self.reader.close()

    def __enter__(self) -> Site:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _through_the_folder(method: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(method)
    def call(self: Site, *args: Any, **options: Any) -> Any:
        from pix2g_kg.service.correcting import correcting

        with correcting(self.reader.folder.path, self._neo4j) as site:
            return getattr(site, method.__name__)(*args, **options)

    return call


for _name, _method in correcting_methods().items():
    setattr(Site, _name, _through_the_folder(_method))


def open(db: PathLike | None = None, *, neo4j: str | None = None, site: str | None = None) -> Site:
    """A site folder, a site in Neo4j, or both. With neither, ./pix2g-site."""
    return Site(Reader(None if db is None else Path(db), neo4j, site), neo4j)
