"""Sampling designs: which tags are drawn, in what order, and with what probability."""

from dataclasses import dataclass

import numpy as np

EQUAL_SHARE = 0.3
AUDIT_EVERY = 10
CALIBRATION_TAGS = 14


@dataclass(frozen=True)
class Selection:
    """Rows of a frame in the order they are served, each with its inclusion probability."""

    rows: np.ndarray
    probability: np.ndarray
    #: Targeted selections only: each row's place in the targeted order, and whether the audit put it in.
    rank: np.ndarray | None = None
    is_audit: np.ndarray | None = None


def group_numbers(labels: np.ndarray) -> np.ndarray:
    """Number the distinct labels from 0, in sorted order."""
    return np.searchsorted(np.unique(labels), labels)


def inclusion_probabilities(
    risk: np.ndarray, size: float, *, equal_share: float = EQUAL_SHARE, strata: np.ndarray | None = None
) -> np.ndarray:
    """Return probabilities that sum to `size` and follow `risk`, blended with a share of equal probability.

    The blend bounds the largest design weight. Strata share the sample in proportion to their size, after one
    place each where the sample allows it. A probability that would pass 1 is held there and the excess is shared out.

    Examples
    --------
    >>> inclusion_probabilities(np.array([0.1, 0.1, 0.2, 0.4]), 2, equal_share=0).tolist()
    [0.25, 0.25, 0.5, 1.0]
    """
    if size >= len(risk):
        return np.ones(len(risk))
    stratum = np.zeros(len(risk), dtype=np.intp) if strata is None else group_numbers(strata)
    counts = np.bincount(stratum)
    floor = 1 if size >= len(counts) else 0
    places = floor + (size - floor * len(counts)) * (counts - floor) / (counts - floor).sum()

    weight = np.maximum(risk, 1e-9, dtype=np.float64)
    weight *= ((1 - equal_share) * counts / np.bincount(stratum, weight))[stratum]
    weight += equal_share
    capped = np.zeros(len(risk), dtype=bool)
    while True:
        free_weight = np.bincount(stratum, weight)
        scale = (places - np.bincount(stratum, capped)) / np.where(free_weight > 0, free_weight, 1)
        probability = weight * scale[stratum]
        over = probability >= 1 - 1e-12
        if not over.any():
            probability[capped] = 1
            return probability
        capped |= over
        weight[over] = 0


def draw(probability: np.ndarray, rng: np.random.Generator, *, strata: np.ndarray | None = None) -> Selection:
    """Draw rows with exactly these inclusion probabilities, and shuffle them so that any first part is a sample too.

    This is systematic sampling from a randomly ordered list. Unlike Pareto sampling, it meets the probabilities
    exactly even in a stratum of two or three. Each stratum gets its expected number of rows, rounded up or down.

    References
    ----------
    Hartley, H. O. and Rao, J. N. K. (1962). Annals of Mathematical Statistics 33, 350-374.
    """
    order = rng.permutation(len(probability))
    if strata is not None:
        order = order[np.argsort(strata[order], kind="stable")]
    order = order[probability[order] < 1]
    steps = np.floor(np.cumsum(probability[order]) + rng.random())
    drawn = order[np.diff(steps, prepend=0) > 0]
    rows = rng.permutation(np.concatenate([np.flatnonzero(probability >= 1), drawn]))
    return Selection(rows, probability[rows])


def tag_sample(
    risk: np.ndarray,
    size: int,
    rng: np.random.Generator,
    *,
    certain: np.ndarray,
    equal_share: float = EQUAL_SHARE,
    strata: np.ndarray | None = None,
) -> Selection:
    """Draw `size` tags weighted by risk, plus every `certain` one. An `equal_share` of 1 is a simple random sample."""
    probability = np.ones(len(risk))
    probability[~certain] = inclusion_probabilities(
        risk[~certain], size, equal_share=equal_share, strata=None if strata is None else strata[~certain]
    )
    return draw(probability, rng, strata=strata)


def calibration_sample(
    species: np.ndarray, per_species: int, rng: np.random.Generator, *, certain: np.ndarray
) -> Selection:
    """Draw `per_species` tags of each species at random, or all of them where there are fewer."""
    group = group_numbers(species)
    probability = np.minimum(1, per_species / np.bincount(group))[group]
    probability[certain] = 1
    return draw(probability, rng, strata=group)


def thinned(sample: Selection, size: int, rng: np.random.Generator, *, certain: np.ndarray) -> Selection:
    """Keep the first `size` rows of a shuffled sample, and every certain one."""
    is_certain = certain[sample.rows]
    kept = is_certain | (np.cumsum(~is_certain) <= size)
    share = min(1, size / max(int((~is_certain).sum()), 1))
    # The certain rows would trail behind the rest if the kept ones were not spread among them again.
    order = rng.permutation(int(kept.sum()))
    return Selection(sample.rows[kept][order], np.where(is_certain, 1, sample.probability * share)[kept][order])


def recording_sample(
    risk: np.ndarray,
    recording: np.ndarray,
    size: int,
    rng: np.random.Generator,
    *,
    certain: np.ndarray,
    strata: np.ndarray | None = None,
) -> Selection:
    """Draw `size` whole recordings weighted by their tags' mean risk. A recording's tags keep the frame's order."""
    group = group_numbers(recording)
    mean_risk = np.bincount(group, risk) / np.bincount(group)
    recording_strata = None if strata is None else strata[np.unique(group, return_index=True)[1]]
    drawn = tag_sample(mean_risk, size, rng, certain=np.bincount(group, certain) > 0, strata=recording_strata)
    place = np.full(len(mean_risk), -1)
    place[drawn.rows] = np.arange(len(drawn.rows))
    rows = np.flatnonzero(place[group] >= 0)
    rows = rows[np.argsort(place[group[rows]], kind="stable")]
    return Selection(rows, drawn.probability[place[group[rows]]])


def species_order(risk: np.ndarray, species: np.ndarray, *, certain: np.ndarray) -> np.ndarray:
    """Order rows species by species, worst mean risk first and riskiest first within each. Certain rows lead."""
    group = group_numbers(species)
    mean_risk = np.bincount(group, risk) / np.bincount(group)
    return np.lexsort((-risk, group, -mean_risk[group], ~certain))


def with_audit(order: np.ndarray, size: int, rng: np.random.Generator) -> Selection:
    """Serve `size` rows in the targeted `order`, giving one unpredictable place in ten to the audit.

    The audit takes rows in random order, passing over those already served. Wherever the work stops, the audited rows
    beyond the targeted part are a simple random sample of that remainder. The order is the draw's own: with one order
    for good, a second audit would find the old tags' early places used up, and take new tags only.
    """
    size = min(size, len(order))
    block_starts = np.arange(0, size, AUDIT_EVERY)
    is_audit = np.isin(np.arange(size), block_starts + rng.integers(AUDIT_EVERY, size=len(block_starts)))
    targeted, audited = iter(order[:size].tolist()), iter(rng.choice(len(order), size, replace=False).tolist())
    served: dict[int, None] = {}
    for audit in is_audit:
        served[next(row for row in (audited if audit else targeted) if row not in served)] = None
    rows = np.fromiter(served, dtype=np.intp, count=size)

    rank_of_row = np.empty(len(order), dtype=np.intp)
    rank_of_row[order] = np.arange(len(order))
    rank = rank_of_row[rows]
    probability = audit_probabilities(rank, is_audit, len(order))
    return Selection(rows, probability, rank, is_audit)


def audit_probabilities(rank: np.ndarray, is_audit: np.ndarray, frame_size: int) -> np.ndarray:
    """Inclusion probabilities of the rows served so far by `with_audit`: 1 where the targeted order has passed."""
    passed = rank[~is_audit].max(initial=-1) + 1
    beyond = rank >= passed
    return np.where(beyond, beyond.sum() / max(frame_size - passed, 1), 1.0)
