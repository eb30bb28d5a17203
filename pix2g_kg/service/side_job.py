"""Writes a download in a short-lived process of low priority, so that its time and memory are not the server's."""

from __future__ import annotations

import os
import pickle
import pkgutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from pix2g_kg.queries.reader import Reader
from pix2g_kg.schema.errors import InputError, Pix2gError, SiteError
from pix2g_kg.store.folder import SiteFolder

_REFUSED = 3


def write_aside(writer: str, reader: Reader, path: Path, **options: Any) -> None:
    """`writer` names a function as `module:name`. It takes the graph, the path, and `stored`, which may be None."""
    graph = reader.graph()
    try:
        db = reader.folder.path
    except SiteError:
        db = None
    job = pickle.dumps((writer, graph, db, path, options))
    done = subprocess.run([sys.executable, "-P", "-m", __name__], input=job, capture_output=True)
    complaint = done.stderr.decode(errors="replace").strip()
    if done.returncode == _REFUSED:
        raise InputError(complaint.splitlines()[-1])
    if done.returncode:
        raise RuntimeError(f"{writer} ended with status {done.returncode}: {complaint}")


def main() -> None:
    from pix2g_kg.mapping.stored import StoredMap

    if hasattr(os, "nice"):
        os.nice(5)
    writer, graph, db, path, options = pickle.load(sys.stdin.buffer)
    try:
        with ExitStack() as stack:
            stored = StoredMap(stack.enter_context(SiteFolder.open(db))) if db else None
            pkgutil.resolve_name(writer)(graph, path, stored=stored, **options)
    except Pix2gError as error:
        sys.stderr.write(f"\n{error}\n")
        sys.exit(_REFUSED)


if __name__ == "__main__":
    main()
