"""Finding files by name in upper or lower case, which are the same to Windows and macOS."""

from __future__ import annotations

import re
from pathlib import Path


def matching(folder: Path, *patterns: str) -> list[Path]:
    """What fits these lower-case glob patterns, in the order of the patterns."""
    either = (re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern) for pattern in patterns)
    return [path for pattern in either for path in sorted(folder.glob(pattern))]


def file_named(folder: Path, *names: str) -> Path | None:
    return next((path for path in matching(folder, *names) if path.is_file()), None)
