"""Dealing tasks out to people, so that nobody's ear is confounded with a site, a date or a time of day."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
from more_itertools import chunked
from scipy.optimize import linear_sum_assignment

# What evenness is wanted in most, and next. Dates and kinds of task share what freedom is left.
_BARRED, _SITE, _TOTAL = 1e13, 1e8, 1e4


class Card(NamedTuple):
    recording: int
    site: Hashable
    day: Hashable
    #: Tasks of one kind share a time of day and a length.
    kind: Hashable


def deal(
    cards: Sequence[Card], people: Sequence[int], *, held: Sequence[tuple[Card, int]] = (), seed: int
) -> list[int | None]:
    """Return a person for each card, or None where everyone has that recording already.

    Each site is dealt in rounds of one card a person, and each round is matched at least cost to what people hold.

    >>> sorted(deal([Card(n, "Pond", n, 0) for n in range(4)], [7, 8], seed=1))
    [7, 7, 8, 8]
    """
    rng, seats = np.random.default_rng(seed), {person: seat for seat, person in enumerate(people)}
    costs: dict[tuple, np.ndarray] = defaultdict(lambda: np.zeros(len(people)))
    holders: dict[int, list[int]] = defaultdict(list)

    def give(card: Card, seat: int) -> None:
        holders[card.recording].append(seat)
        for key, weight in (
            (("site", card.site), _SITE),
            ((), _TOTAL),
            (("day", card.day), 1),
            (("kind", card.kind), 1),
        ):
            costs[key][seat] += weight

    for card, person in held:
        if person in seats:
            give(card, seats[person])
    by_site = defaultdict(list)
    for index in rng.permutation(len(cards)).tolist():
        by_site[cards[index].site].append(index)

    dealt: list[int | None] = [None] * len(cards)
    for site, indexes in by_site.items():
        for hand in chunked(indexes, len(people)):
            cost = rng.random((len(hand), len(people))) / 2 + costs["site", site] + costs[()]
            for row, card in zip(cost, (cards[index] for index in hand), strict=True):
                row += costs["day", card.day] + costs["kind", card.kind]
                if card.recording in holders:
                    row[holders[card.recording]] = _BARRED
            for place, seat in zip(*linear_sum_assignment(cost), strict=True):
                card = cards[hand[place]]
                # A round can leave a recording's second card only the seat of the person who has its first.
                seat = seat if cost[place, seat] < _BARRED else cost[place].argmin()
                if seat not in holders[card.recording]:
                    give(card, seat)
                    dealt[hand[place]] = people[seat]
    return dealt
