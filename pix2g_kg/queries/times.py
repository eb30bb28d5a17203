"""Times as people give them: an age, a time of day, a date, or seconds since the Unix epoch."""

from __future__ import annotations

import re
import time
from contextlib import suppress
from datetime import datetime, timedelta

from pix2g_kg.schema.errors import InputError
from pix2g_kg.store.folder import SiteFolder

OTHER_CLOCK = 30 * 86400
"""Seconds. A site whose last change is further than this from today is an old recording, or a simulation."""
_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 7 * 86400}
_UNIT = r"(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?|rs?)?|d(?:ays?)?|w(?:eeks?)?)"
_SPAN = re.compile(rf"(\d+(?:\.\d+)?) ?{_UNIT} ?")
_AGE = re.compile(rf"((?:{_SPAN.pattern})+)(?:ago)?")
_TIME_OF_DAY = re.compile(r"(\d{1,2})(?::(\d\d))?(?::(\d\d))? ?(am|pm)?")
_WORDS = {"noon": "12:00", "midday": "12:00", "midnight": "0:00", "today": "0:00"}


def last_change(folder: SiteFolder) -> float:
    with folder.steady() as db:
        return db.execute("SELECT time FROM site").fetchone()[0] or 0.0


def now_of(folder: SiteFolder) -> float:
    """The moment from which ages count back: this computer's time, unless the site keeps another clock."""
    latest, now = last_change(folder), time.time()
    return latest if abs(now - latest) > OTHER_CLOCK else now


def parse_time(text: str | float, now: float) -> float:
    """Dates and times of day are local unless they say. A time of day means the last one before `now`."""
    if not isinstance(text, str):
        return text
    plain = " ".join(text.lower().split()) if len(text) < 100 else ""
    with suppress(ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d+(\.\d*)?", plain):
            return float(plain)
        if age := _AGE.fullmatch(plain):
            return now - sum(float(number) * _SECONDS[unit[0]] for number, unit in _SPAN.findall(age[1]))
        if plain == "yesterday":
            return parse_time("midnight", parse_time("midnight", now) - 1)
        if clock := _TIME_OF_DAY.fullmatch(_WORDS.get(plain, plain)):
            return _last_time_of_day(clock, datetime.fromtimestamp(now))
        return datetime.fromisoformat(text.strip()).timestamp()
    raise InputError(
        f"{text[:80]!r} is not a time. Give an age such as 2h or 10m, a time of day such as 14:30 or noon, "
        "a date such as 2026-05-01T14:30, or seconds since 1970."
    )


def local_time(seconds: float) -> str:
    """In ISO 8601, or as it is where no calendar reaches."""
    try:
        return datetime.fromtimestamp(seconds).astimezone().isoformat(timespec="seconds")
    except (ValueError, OverflowError, OSError):
        return f"{seconds:g} s"


def _last_time_of_day(clock: re.Match[str], now: datetime) -> float:
    hour, minute, second = (int(part or 0) for part in clock.groups()[:3])
    if clock[4]:
        if not 1 <= hour <= 12:
            raise ValueError(hour)
        hour = hour % 12 + 12 * (clock[4] == "pm")
    moment = now.replace(hour=hour, minute=minute, second=second, microsecond=0)
    return (moment - timedelta(moment > now)).timestamp()
