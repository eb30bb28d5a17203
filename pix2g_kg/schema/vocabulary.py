"""The words for objects and kinds of place, and the everyday words and model labels that mean the same."""

from __future__ import annotations

from typing import NamedTuple


class ObjectClass(NamedTuple):
    size: tuple[float, float, float]
    """Usual length, width and height in metres: a prior, which measurements overrule."""
    stands: str = "floor"
    """Where it is usually found: on the 'floor', on 'furniture', or 'anywhere'."""
    synonyms: tuple[str, ...] = ()
    stretches: bool = False
    """Comes in lengths several times the usual one."""


def _class(
    length: float, width: float, height: float, stands: str, synonyms: str = "", *, stretches: bool = False
) -> ObjectClass:
    return ObjectClass((length, width, height), stands, tuple(filter(None, synonyms.split(", "))), stretches)


OBJECTS: dict[str, ObjectClass] = {
    "chair": _class(0.5, 0.5, 0.9, "floor", "seat, office chair, swivel chair, armchair, stool"),
    "table": _class(1.4, 0.8, 0.75, "floor", "dining table, diningtable, desk, coffee table", stretches=True),
    "sofa": _class(1.9, 0.9, 0.85, "floor", "couch, settee", stretches=True),
    "bench": _class(1.5, 0.45, 0.5, "floor", stretches=True),
    "bed": _class(2.0, 1.4, 0.6, "floor"),
    "cabinet": _class(0.9, 0.5, 1.2, "floor", "cupboard, wardrobe, locker, filing cabinet", stretches=True),
    "shelf": _class(1.0, 0.4, 1.8, "floor", "shelves, bookshelf, bookcase, rack", stretches=True),
    "counter": _class(1.8, 0.6, 0.9, "floor", "countertop, worktop", stretches=True),
    "refrigerator": _class(0.65, 0.65, 1.75, "floor", "fridge, freezer"),
    "oven": _class(0.6, 0.6, 0.85, "anywhere", "stove, cooker"),
    "microwave": _class(0.5, 0.35, 0.3, "furniture", "microwave oven"),
    "toaster": _class(0.3, 0.18, 0.2, "furniture"),
    "sink": _class(0.55, 0.45, 0.2, "anywhere", "washbasin, basin"),
    "toilet": _class(0.65, 0.4, 0.75, "floor", "wc, loo"),
    "bathtub": _class(1.7, 0.75, 0.55, "floor", "bath, tub"),
    "tv": _class(1.0, 0.1, 0.6, "anywhere", "television, tvmonitor, telly"),
    "monitor": _class(0.55, 0.15, 0.42, "furniture", "screen, display, computer monitor"),
    "laptop": _class(0.34, 0.25, 0.22, "furniture", "notebook computer"),
    "keyboard": _class(0.44, 0.14, 0.03, "furniture"),
    "mouse": _class(0.11, 0.06, 0.04, "furniture", "computer mouse"),
    "phone": _class(0.15, 0.08, 0.03, "furniture", "cell phone, mobile phone, telephone"),
    "remote": _class(0.18, 0.05, 0.03, "furniture", "remote control"),
    "printer": _class(0.5, 0.45, 0.4, "anywhere", "copier"),
    "book": _class(0.22, 0.15, 0.1, "furniture"),
    "cup": _class(0.09, 0.09, 0.11, "furniture", "mug, wine glass, glass"),
    "bottle": _class(0.08, 0.08, 0.26, "furniture"),
    "bowl": _class(0.18, 0.18, 0.08, "furniture"),
    "vase": _class(0.15, 0.15, 0.3, "furniture"),
    "clock": _class(0.3, 0.06, 0.3, "anywhere"),
    "plant": _class(0.45, 0.45, 0.9, "anywhere", "potted plant, pottedplant, houseplant"),
    "bin": _class(0.32, 0.32, 0.5, "floor", "trash can, garbage can, waste bin, dustbin"),
    "box": _class(0.5, 0.4, 0.4, "anywhere", "carton, crate"),
    "bag": _class(0.35, 0.22, 0.42, "anywhere", "backpack, handbag, rucksack"),
    "suitcase": _class(0.45, 0.28, 0.65, "floor", "luggage"),
    "fire extinguisher": _class(0.18, 0.18, 0.55, "anywhere", "extinguisher"),
    "bicycle": _class(1.7, 0.5, 1.05, "floor", "bike"),
    "motorcycle": _class(2.1, 0.8, 1.2, "floor", "motorbike"),
    "car": _class(4.4, 1.8, 1.5, "floor", "automobile"),
    "truck": _class(6.0, 2.2, 2.6, "floor", "lorry, van", stretches=True),
    "exit sign": _class(0.35, 0.05, 0.18, "anywhere", "emergency exit sign, fire exit sign"),
    "pallet": _class(1.2, 0.8, 0.15, "anywhere"),
    "trolley": _class(0.9, 0.55, 0.95, "floor", "cart, shopping cart"),
    "ladder": _class(0.8, 0.5, 1.7, "floor", "stepladder"),
    "whiteboard": _class(1.6, 0.05, 1.0, "anywhere", "blackboard"),
    "lamp": _class(0.35, 0.35, 0.55, "anywhere", "table lamp, desk lamp"),
    "picture": _class(0.6, 0.04, 0.5, "anywhere", "painting, poster"),
    "mirror": _class(0.6, 0.04, 0.9, "anywhere"),
    "radiator": _class(1.0, 0.12, 0.6, "anywhere", "heater"),
    "dishwasher": _class(0.6, 0.6, 0.85, "floor"),
    "washing machine": _class(0.6, 0.6, 0.85, "floor", "washer"),
    "vending machine": _class(0.9, 0.8, 1.85, "floor"),
    "water cooler": _class(0.35, 0.35, 1.3, "floor", "water dispenser"),
    "coffee machine": _class(0.35, 0.25, 0.38, "furniture", "coffee maker"),
    "kettle": _class(0.22, 0.16, 0.24, "furniture"),
    "pillow": _class(0.55, 0.25, 0.35, "furniture", "cushion"),
    "towel": _class(0.45, 0.08, 0.5, "anywhere"),
    "basket": _class(0.4, 0.3, 0.3, "anywhere"),
    "toy": _class(0.2, 0.15, 0.15, "anywhere"),
}

PERSON = "person"
ALIVE = frozenset({PERSON, "bird", "cat", "dog", "horse", "sheep", "cow", "elephant", "bear", "zebra", "giraffe"})
"""These come and go, so they are never stored."""

PLACES: dict[str, tuple[str, ...]] = {
    "office": ("home office", "study", "office cubicles", "workroom"),
    "meeting room": ("conference room", "boardroom"),
    "classroom": ("lecture room", "lecture hall"),
    "kitchen": ("kitchenette", "galley"),
    "dining room": ("dinette", "dining hall", "canteen", "cafeteria"),
    "living room": ("lounge", "sitting room", "television room"),
    "bedroom": ("hotel room", "dorm room", "childs room", "bedchamber"),
    "bathroom": ("toilet", "restroom", "washroom", "lavatory", "wc", "shower"),
    "storage room": ("store", "storeroom", "store room", "storage", "closet", "pantry", "warehouse"),
    "corridor": ("hallway", "hall", "passage"),
    "lobby": ("entrance hall", "reception", "foyer", "waiting room"),
    "stairwell": ("staircase", "stairs", "stairway"),
    "garage": ("car park", "parking garage"),
    "workshop": ("repair shop",),
    "laboratory": ("lab",),
    "outdoors": ("outdoor", "outside", "street", "yard", "garden"),
}
"""Types of rooms and scenes, and the keys of `Frame.place`. All are indoors but `OUTDOORS`."""

OUTDOORS = "outdoors"

COLOURS = ("black", "grey", "white", "brown", "beige", "red", "orange", "yellow", "green", "blue", "purple", "pink")
"""The values of `Object.colour`."""

_FOOD = "banana, apple, orange, sandwich, pizza, cake, donut, hot dog, broccoli, carrot"
_USES = {
    "sit, seat, seating, rest, relax, wait": "chair, sofa, bench",
    "sleep, nap, lie, tired": "bed, sofa, bedroom",
    "drink, beverage, thirsty": "bottle, cup, water cooler, coffee machine, vending machine",
    "eat, food, snack, hungry, meal": f"{_FOOD}, vending machine, dining room, kitchen",
    "cook, heat, warm, bake, toast": "oven, microwave, toaster, kitchen",
    "boil, brew, tea, coffee": "kettle, coffee machine, cup",
    "cool, cold, chill, freeze": "refrigerator",
    "wash, rinse, dish": "sink, dishwasher, washing machine",
    "bathe, bath, shower": "bathtub, bathroom",
    "pee": "toilet, bathroom",
    "dry, wipe": "towel",
    "laundry, clothes": "washing machine, cabinet, basket",
    "teeth": "toothbrush",
    "throw, rubbish, trash, garbage, waste, litter, recycle": "bin",
    "work, study": "table, office",
    "meet, meeting, present": "meeting room",
    "type, email, browse": "laptop, keyboard",
    "watch": "tv, monitor",
    "read": "book",
    "write, draw": "pen, whiteboard",
    "print, copy, scan": "printer",
    "call, ring": "phone",
    "time": "clock",
    "cut, slice": "knife, scissors",
    "light, illuminate, brighten": "lamp",
    "reflection": "mirror",
    "head, cuddle": "pillow, teddy bear",
    "play": "toy, teddy bear, sports ball, frisbee, kite, skateboard",
    "stir, scoop": "spoon",
    "pour, serve": "bowl, cup",
    "flower": "vase, plant",
    "rain": "umbrella",
    "channel": "remote",
    "store, stow, keep": "cabinet, shelf, box, storage room",
    "put, set, leave": "table, counter, shelf",
    "carry, pack, move": "bag, box, suitcase, trolley",
    "climb, reach": "ladder",
    "fire, extinguish": "fire extinguisher",
    "escape, evacuate": "exit sign",
    "ride, drive": "bicycle, motorcycle, car, truck",
    "park": "garage",
    "charge, recharge, dock": "dock, charger",
}
USES = {word: tuple(kinds.split(", ")) for words, kinds in _USES.items() for word in words.split(", ")}
"""The types of objects, rooms and places that serve each purpose."""

SURFACES = ("floor", "wall", "ceiling", "door")
"""What a point of the map can be labelled, besides the type of an object."""

_OBJECT_WORDS = {word: name for name, kind in OBJECTS.items() for word in (name, *kind.synonyms)}
_OBJECT_WORDS |= {name: name for name in ALIVE}
_OBJECT_WORDS |= dict.fromkeys(("people", "human", "pedestrian", "man", "woman", "child", "worker"), PERSON)
_OBJECT_WORDS |= dict.fromkeys(("anyone", "anybody", "someone", "somebody", "occupant"), PERSON)
_PLACE_WORDS = {word: name for name, synonyms in PLACES.items() for word in (name, *synonyms)}


def object_type(word: str) -> str:
    """'Dining_Table' and 'desks' are 'table'. A word from outside the vocabulary is kept, in lower case."""
    return _look_up(word, _OBJECT_WORDS)


def place_type(word: str) -> str:
    """'Conference rooms' is 'meeting room'. A word from outside the vocabulary is kept, in lower case."""
    return _look_up(word, _PLACE_WORDS)


def singulars(word: str) -> tuple[str, ...]:
    """The word, and each that it could be the plural of."""
    endings = {"s": "", "es": "", "ies": "y", "ves": "fe"}
    return word, *(word.removesuffix(plural) + single for plural, single in endings.items() if word.endswith(plural))


def _look_up(word: str, words: dict[str, str]) -> str:
    plain = " ".join(word.lower().replace("_", " ").replace("-", " ").split())
    return next((words[form] for form in singulars(plain) if form in words), plain)
