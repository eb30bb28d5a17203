"""What is assumed about an object before it is measured."""

from __future__ import annotations

from pix2g_kg.schema.vocabulary import OBJECTS, ObjectClass

UNLISTED = ObjectClass((0.4, 0.4, 0.4), "anywhere")
"""Stands for classes outside the vocabulary. Its size is never imposed on them."""


def prior_of(label: str) -> ObjectClass:
    return OBJECTS.get(label, UNLISTED)
