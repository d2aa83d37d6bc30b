"""Agreement between verifiers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Kappa:
    pairs: int
    alike: float
    #: None when every verdict is the same, which leaves nothing beyond chance to measure.
    estimate: float | None
    low: float | None = None
    high: float | None = None


def kappa(pairs: Sequence[tuple[bool, bool]]) -> Kappa | None:
    """Return Fleiss' kappa for two yes-or-no verdicts a tag, with a 95% interval.

    It does not matter who gave which verdict, so the pairs can come from any verifiers. The interval is from the
    Jeffreys posterior of the three kinds of pair, which keeps its width when the verifiers never differ.

    References
    ----------
    Fleiss, J. L. (1971). Psychological Bulletin 76, 378-382.

    Examples
    --------
    >>> round(kappa([(True, True)] * 80 + [(True, False)] * 10 + [(False, False)] * 10).estimate, 3)
    0.608
    """
    if not pairs:
        return None
    counts = np.bincount(np.sum(pairs, axis=1), minlength=3)
    alike = float(1 - counts[1] / len(pairs))
    if len(pairs) in (counts[0], counts[2]):
        return Kappa(len(pairs), alike, None)
    estimate = float(_from_shares(counts / len(pairs)))
    low, high = np.quantile(_from_shares(np.random.default_rng(0).dirichlet(counts + 0.5, 4000).T), [0.025, 0.975])
    return Kappa(len(pairs), alike, estimate, min(float(low), estimate), max(float(high), estimate))


def _from_shares(shares: np.ndarray) -> np.ndarray:
    yes = shares[2] + shares[1] / 2
    return 1 - shares[1] / (2 * yes * (1 - yes))
