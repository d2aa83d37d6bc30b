"""Confidence intervals for a proportion."""

import numpy as np


def korn_graubard(share: float, effective_size: float, *, level: float = 0.95) -> tuple[float, float]:
    """Return the Clopper-Pearson interval at an effective sample size, which need not be whole.

    It keeps its width when no error was seen, where a Wald interval collapses.

    References
    ----------
    Korn, E. L. and Graubard, B. I. (1998). Survey Methodology 24, 193-201.

    Examples
    --------
    >>> [round(bound, 4) for bound in korn_graubard(0.1, 50)]
    [0.0333, 0.2181]
    """
    from scipy.special import betaincinv

    hits, tail = share * effective_size, (1 - level) / 2
    misses = effective_size - hits
    low = betaincinv(hits, misses + 1, tail) if hits > 0 else 0.0
    high = betaincinv(hits + 1, misses, 1 - tail) if misses > 0 else 1.0
    return float(low), float(high)


def above_floor(share: float, effective_size: float, floor: float) -> tuple[float, float, float]:
    """Return an estimate and its Korn-Graubard bounds, for a proportion that is known to be at least `floor`.

    Cutting at the floor would leave nothing above it whenever the sample came out low. So the upper bound is that of
    the part of the distribution that is still possible, and the estimate is at least that part's lower quartile.
    """
    from scipy.special import betaincc, betainccinv

    low, high = korn_graubard(share, effective_size)
    if not 0 < floor < 1 or share >= 1:
        return share, low, high
    shape = share * effective_size + 1, (1 - share) * effective_size
    possible = max(float(betaincc(*shape, floor)), 1e-300)
    quartile, high = betainccinv(*shape, [0.75 * possible, 0.025 * possible]).tolist()
    return max(share, quartile), low, high


def effective_size(residual: np.ndarray, spread: np.ndarray, cluster: np.ndarray, share: float) -> float:
    """Return the size of the simple random sample that would estimate `share` as precisely as this sample does.

    `spread` is each unit's standard-error factor: the estimate's variance is the sum over clusters of
    (sum of spread * residual) squared. The result never exceeds Kish's size, because a sample that missed the few
    errors among its heaviest units looks more precise than it is.
    """
    from scipy.special import stdtrit

    kish = 1 / float(np.sum(spread**2))
    totals = np.bincount(np.unique(cluster, return_inverse=True)[1], spread * residual)
    clusters, units = len(totals), len(residual)
    if clusters == 1:
        return min(kish, 1.0)
    variance = float(np.sum(totals**2)) * clusters / (clusters - 1)
    size = min(kish, share * (1 - share) / variance) if variance > 0 and 0 < share < 1 else kish
    return size * float(stdtrit(units - 1, 0.975) / stdtrit(clusters - 1, 0.975)) ** 2


def weighted_share(hit: np.ndarray, weight: np.ndarray, cluster: np.ndarray) -> tuple[float, float, float]:
    """Return a weighted proportion and its Korn-Graubard bounds, for units that were sampled in clusters."""
    spread = weight / weight.sum()
    share = min(float(spread @ hit), 1.0)
    return share, *korn_graubard(share, effective_size(hit - share, spread, cluster, share))
