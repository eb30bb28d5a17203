import pytest

from pix2g_kg.schema.vocabulary import OBJECTS, PLACES, object_type, place_type


@pytest.mark.parametrize(
    ("word", "name"),
    [("dining table", "table"), ("Potted_Plant", "plant"), ("couches", "sofa"), ("people", "person"), ("Bus", "bus")],
)
def test_object_words_map_onto_the_vocabulary(word, name):
    assert object_type(word) == name


@pytest.mark.parametrize(
    ("word", "name"), [("Conference rooms", "meeting room"), ("lobbies", "lobby"), ("WC", "bathroom")]
)
def test_place_words_map_onto_the_vocabulary(word, name):
    assert place_type(word) == name


def test_no_word_has_two_meanings():
    assert all(object_type(word) == name for name, kind in OBJECTS.items() for word in (name, *kind.synonyms))
    assert all(place_type(word) == name for name, synonyms in PLACES.items() for word in (name, *synonyms))
