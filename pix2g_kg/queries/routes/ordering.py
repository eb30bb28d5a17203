"""The shortest order in which to visit stops: the travelling salesman's problem, on a table of distances."""

from __future__ import annotations

import numpy as np

from pix2g_kg.schema import deadline

MOST_SOLVED_EXACTLY = 10
_KICKS = 150
"""Times that the local search is shaken out of its minimum."""
_LONGEST_MOVE = 3
"""Stops in a row that the local search moves elsewhere at once."""


def shortest_order(metres: np.ndarray, *, round_trip: bool) -> list[int]:
    """`metres[a, b]` is the finite distance from a to b, and row 0 is the start. Returns the other rows in order."""
    count = len(metres) - 1
    # A last row stands for the end: the start again, or anywhere at no cost.
    table = np.zeros((count + 2, count + 2))
    table[:-1, :-1] = metres
    table[:-1, -1] = metres[:, 0] if round_trip else 0.0
    return _exactly(table) if count <= MOST_SOLVED_EXACTLY else _by_local_search(table)


def _exactly(table: np.ndarray) -> list[int]:
    """Held and Karp's dynamic programme. `best[visited, last]` is the shortest walk through a set of stops."""
    between, count = table[1:-1, 1:-1], len(table) - 2
    bits = 1 << np.arange(count)
    best = np.full((1 << count, count), np.inf)
    best[bits, np.arange(count)] = table[0, 1:-1]
    sets = np.arange(1 << count)
    for size in range(2, count + 1):
        for last in range(count):
            visited = sets[(np.bitwise_count(sets) == size) & (sets & bits[last] > 0)]
            best[visited, last] = (best[visited ^ bits[last]] + between[:, last]).min(1)
    order, left, onward = [], (1 << count) - 1, table[1:-1, -1]
    while left:
        last = int((best[left] + onward).argmin())
        order.append(last + 1)
        left, onward = left ^ (1 << last), between[:, last]
    return order[::-1]


def _by_local_search(table: np.ndarray) -> list[int]:
    """Iterated local search. It is seeded, so the same question gets the same answer."""
    table = table.copy()
    table[1:-1, 1:-1] = (table[1:-1, 1:-1] + table[1:-1, 1:-1].T) / 2
    rng = np.random.default_rng(0)
    best = _improved(np.arange(len(table)), table)
    for _ in range(_KICKS):
        first, second, third = np.sort(rng.choice(np.arange(1, len(best)), 3, replace=False))
        swapped = np.concatenate([best[:first], best[second:third], best[first:second], best[third:]])
        trial = _improved(swapped, table)
        if _length(trial, table) <= _length(best, table):
            best = trial
    return best[1:-1].tolist()


def _improved(order: np.ndarray, table: np.ndarray) -> np.ndarray:
    while True:
        deadline.check()
        metres = table[order][:, order]
        shorter = _with_a_reversal(order, metres)
        shorter = _with_a_move(order, metres) if shorter is None else shorter
        if shorter is None:
            return order
        order = shorter


def _with_a_reversal(order: np.ndarray, metres: np.ndarray) -> np.ndarray | None:
    """The best 2-opt step, if one gains. `metres` is the table in this order."""
    legs = metres.diagonal(1)
    gains = np.triu(legs[:, None] + legs - metres[:-1, :-1] - metres[1:, 1:], 2)
    before, last = divmod(int(gains.argmax()), len(legs))
    if gains[before, last] < 1e-6:
        return None
    return np.concatenate([order[: before + 1], order[last:before:-1], order[last + 1 :]])


def _with_a_move(order: np.ndarray, metres: np.ndarray) -> np.ndarray | None:
    """The best Or-opt step, if one gains: a few stops in a row go into another leg, either way round."""
    legs, leg_numbers = metres.diagonal(1), np.arange(len(order) - 1)
    for size in range(1, _LONGEST_MOVE + 1):
        firsts = np.arange(1, len(order) - size)
        lasts = firsts + size - 1
        saved = legs[firsts - 1] + legs[lasts] - metres[firsts - 1, lasts + 1]
        forwards = metres[:-1, firsts].T + metres[lasts, 1:]
        backwards = metres[:-1, lasts].T + metres[firsts, 1:]
        gains = saved[:, None] + legs - np.minimum(forwards, backwards)
        gains[(leg_numbers >= firsts[:, None] - 1) & (leg_numbers <= lasts[:, None])] = 0
        row, leg = divmod(int(gains.argmax()), len(legs))
        if gains[row, leg] > 1e-6:
            run = np.arange(firsts[row], lasts[row] + 1)
            moved = order[run] if forwards[row, leg] <= backwards[row, leg] else order[run[::-1]]
            return np.insert(np.delete(order, run), leg + 1 if leg < run[0] else leg + 1 - size, moved)
    return None


def _length(order: np.ndarray, table: np.ndarray) -> float:
    return float(table[order[:-1], order[1:]].sum())
