"""Types of rooms and objects from the names that designers give them."""

from __future__ import annotations

import re
from collections.abc import Callable, Collection, Mapping

from pix2g_kg.schema.model import UNKNOWN
from pix2g_kg.schema.vocabulary import OBJECTS, PLACES, object_type, place_type

_ROOM_STEMS = {
    "corridor": "flur gang diele couloir dégagement pasillo corridoio circulation",
    "office": "büro buero bureau kantoor oficina despacho ufficio",
    "meeting room": "besprechung konferenz réunion vergader reunion riunion meeting conference",
    "classroom": "seminar klasse hörsaal aula class lecture",
    "kitchen": "küche kueche teeküche cuisine keuken cocina cucina",
    "dining room": "esszimmer essen manger eetkamer comedor pranzo dining",
    "living room": "wohn séjour salon salón woonkamer soggiorno living",
    "bedroom": "schlaf kinderzimmer chambre slaapkamer dormitorio letto",
    "bathroom": "bad dusch bain toilet baño aseo bagno",
    "storage room": "lager abstell archiv rangement berging almacén trastero ripostiglio",
    "lobby": "eingang empfang entrée vestíbulo ingresso vestibule",
    "stairwell": "stair treppe escalier trappenhuis escalera",
    "laboratory": "labor labo",
    "workshop": "werkstatt atelier werkplaats taller",
}
_OBJECT_STEMS = {
    "chair": "stuhl bürostuhl sessel chaise stoel silla sedia",
    "table": "tisch schreibtisch esstisch tafel mesa tavolo",
    "cabinet": "schrank armoire kast armario armadio filecabinet",
    "shelf": "regal étagère estante",
    "bed": "bett cama letto",
    "sink": "waschbecken spüle lavabo évier washhandbasin",
    "toilet": "toilet",
}
"""How the words for each type begin in German, French, Dutch, Spanish and Italian. The vocabulary has English."""
LONGEST_NAME = 200
"""Characters of a name that are read."""


def room_type_in(*names: str | None) -> str:
    return _type(names, place_type, PLACES, _ROOM_STEMS)


def object_type_in(*names: str | None) -> str:
    return _type(names, object_type, OBJECTS, _OBJECT_STEMS)


def _type(
    names: tuple[str | None, ...], look_up: Callable[[str], str], known: Collection[str], stems: Mapping[str, str]
) -> str:
    """The type that the earliest telling word stands for. The names come most trusted first."""
    for name in names:
        words = re.findall(r"[^\W\d_]+", (name or "")[:LONGEST_NAME].lower())
        for at, word in enumerate(words):
            for phrase in (" ".join(words[at : at + 2]), word):
                if (kind := look_up(phrase)) in known:
                    return kind
            for kind, starts in stems.items():
                if word.startswith(tuple(starts.split())):
                    return kind
    return UNKNOWN
