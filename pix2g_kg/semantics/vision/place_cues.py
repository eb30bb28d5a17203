"""What a classifier's labels say about the kind of place. Written from what things are for, and fitted to no data."""

from __future__ import annotations

from pix2g_kg.schema.vocabulary import OUTDOORS, PLACES, place_type

PROMPTS = {place: f"a photo of {'an' if place[0] in 'aeiou' else 'a'} {place}." for place in PLACES} | {
    OUTDOORS: "a photo taken outdoors."
}
"""For models that compare an image with sentences."""

_IMAGENET = {
    "office": "desk, desktop computer, monitor, screen, computer keyboard, mouse, laptop, notebook, printer, "
    "photocopier, file, binder, modem, bookcase, dial telephone",
    "meeting room": "projector, microphone",
    "classroom": "projector, abacus, folding chair, cinema",
    "kitchen": "microwave, dishwasher, refrigerator, stove, toaster, espresso maker, coffeepot, Crock Pot, Dutch oven, "
    "frying pan, wok, waffle iron, rotisserie, plate rack, mixing bowl, spatula, ladle, can opener, cleaver, "
    "measuring cup, strainer, teapot, caldron",
    "dining room": "dining table, restaurant, china cabinet, goblet, plate, soup bowl",
    "living room": "studio couch, home theater, entertainment center, television, fire screen, rocking chair, "
    "grand piano, upright, table lamp, lampshade, remote control, loudspeaker, throne, bookcase",
    "bedroom": "four-poster, quilt, mosquito net, crib, cradle, bassinet, chiffonier, wardrobe, pillow, sleeping bag, "
    "studio couch, table lamp, lampshade",
    "bathroom": "bathtub, tub, washbasin, toilet seat, toilet tissue, shower curtain, medicine chest, soap dispenser, "
    "bath towel, plunger, hand blower, shower cap",
    "storage room": "carton, crate, forklift, barrel, broom, swab, wardrobe, rain barrel",
    "corridor": "prison, vault, sliding door",
    "lobby": "turnstile, vending machine, cash machine",
    "stairwell": "bannister, coil",
    "garage": "car wheel, grille, minivan, sports car, convertible, pickup, beach wagon, motor scooter",
    "workshop": "carpenter's kit, power drill, lumbermill, plane, hammer, screwdriver, chain saw, potter's wheel",
    "laboratory": "lab coat, beaker, Petri dish, oscilloscope",
    OUTDOORS: "alp, cliff, valley, lakeside, seashore, sandbar, promontory, volcano, geyser, hay, rapeseed, daisy, "
    "patio, park bench, picket fence, worm fence, chainlink fence, stone wall, tile roof, thatch, barn, boathouse, "
    "mobile home, castle, palace, church, mosque, bell cote, beacon, water tower, flagpole, pole, obelisk, fountain, "
    "triumphal arch, viaduct, steel arch bridge, suspension bridge, dam, dock, pier, breakwater, street sign, "
    "traffic light, parking meter, manhole cover, mailbox, gas pump, solar dish, swing, sundial, maze, birdhouse, "
    "greenhouse, mountain tent, cab, school bus, minibus, trolleybus, streetcar, trailer truck, garbage truck, "
    "tow truck, fire engine, moving van, police van, ambulance, jeep, tractor, harvester, snowplow, lawn mower, "
    "recreational vehicle, freight car, passenger car, electric locomotive, steam locomotive, airliner, "
    "container ship, mountain bike, minivan, sports car, convertible, pickup, beach wagon, motor scooter",
}
_IMAGENET_LABELS = {place: frozenset(labels.split(", ")) for place, labels in _IMAGENET.items()}
_OUTDOOR_WORDS = (
    "outdoor exterior street road highway alley driveway crosswalk lot yard courtyard patio plaza park garden lawn "
    "field forest mountain beach coast lake river sky facade neighborhood downtown campus bridge path"
)
"""In the names of Places365's outdoor classes."""


def places_of(label: str) -> list[str]:
    """The kinds of place that a label stands for: one of ImageNet's, one of Places365's, or a word of ours."""
    name = label.partition(",")[0]
    if cued := [place for place, labels in _IMAGENET_LABELS.items() if name in labels]:
        return cued
    words = [word for word in name.replace("/", " ").replace("_", " ").split() if len(word) > 1]
    if (place := place_type(" ".join(word for word in words if word not in ("indoor", "home")))) in PLACES:
        return [place]
    return [OUTDOORS] if words and words[-1] in _OUTDOOR_WORDS.split() else []
