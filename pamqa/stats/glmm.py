"""Fit a binomial GLMM with one or two crossed random intercepts, by maximum likelihood as lme4 does."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pamqa.stats.laplace import Laplace, Point
from pamqa.stats.risk import Effects

SINGULAR_SD = 1e-3
LONGEST_STEP = 3.0
STEPS = 200
# The fit stops when a full step would add less than this to the log-likelihood.
GAIN_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class Prior:
    """Independent normal priors on the coefficients, and log-normal ones on the SD of each factor."""

    means: np.ndarray
    sds: np.ndarray
    effect_sds: np.ndarray
    effect_log_spread: float = 0.5

    def penalty(self, parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        """Return minus the log density, its gradient and a positive stand-in for its Hessian's diagonal."""
        coefficients, sds = np.split(parameters, [len(self.means)])
        log_ratios = np.log(np.abs(sds) / self.effect_sds)
        distances = np.append((coefficients - self.means) / self.sds, log_ratios / self.effect_log_spread)
        slopes = np.append(1 / self.sds, 1 / (sds * self.effect_log_spread))
        return float(distances @ distances) / 2, distances * slopes, slopes**2


@dataclass(frozen=True, eq=False)
class Factor:
    """A grouping of the rows: each row's place in `levels`."""

    levels: tuple[str, ...]
    codes: np.ndarray

    @classmethod
    def of(cls, labels: pl.Series | Sequence[str] | np.ndarray) -> "Factor":
        """Group rows by label. Rows without one share the level ""."""
        names = pl.Series(labels).cast(pl.String).fill_null("")
        levels = names.unique().sort()
        return cls(tuple(levels), names.cast(pl.Enum(levels)).to_physical().to_numpy().astype(np.intp))


class GlmmFit:
    """A fitted model. `log_likelihood` is the data's alone, with or without a prior."""

    def __init__(self, laplace: Laplace, factors: Mapping[str, Factor], prior: Prior | None, constant: float) -> None:
        self._laplace, self._factors, self._prior = laplace, factors, prior
        self._parameters, self._point, self.converged = self._minimise()
        self.coefficients, sds = np.split(self._parameters, [laplace.terms])
        self.variances = {
            name: float(sd**2) if abs(sd) > SINGULAR_SD else 0.0 for name, sd in zip(factors, sds, strict=True)
        }
        self.log_likelihood = constant - self._point.value + self._penalty(self._parameters)[0]
        self.k = len(self._parameters)
        self.aic = 2 * self.k - 2 * self.log_likelihood
        self.singular = 0.0 in self.variances.values()

    @cached_property
    def covariance(self) -> np.ndarray:
        """The coefficients' covariance, from the Hessian over all parameters but any variance that is zero."""
        terms = self._laplace.terms
        free = np.flatnonzero([True] * terms + [variance > 0 for variance in self.variances.values()])
        step = 1e-6
        moved = self._parameters + step * np.eye(self.k)[free]
        hessian = np.array([self._evaluate(row, self._point).gradient - self._point.gradient for row in moved])
        return _inverse(hessian[:, free] / step)[:terms, :terms]

    @property
    def standard_errors(self) -> np.ndarray:
        return np.sqrt(np.diag(self.covariance))

    @cached_property
    def effects(self) -> dict[str, Effects]:
        """Each level's conditional mode and variance, given the estimates."""
        point = self._point
        inverse_diagonals, offsets = point.precision.inverse_parts()[0], self._laplace.offsets(point)
        return {
            name: Effects(
                variance=self.variances[name],
                levels=factor.levels,
                modes=point.precision.sds[k] * point.modes[k],
                variances=self.variances[name] * inverse_diagonals[k],
                offsets=offsets[k],
            )
            for k, (name, factor) in enumerate(self._factors.items())
        }

    def _penalty(self, parameters: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        nothing = np.zeros(len(parameters))
        return self._prior.penalty(parameters) if self._prior else (0.0, nothing, nothing)

    def _evaluate(self, parameters: np.ndarray, near: Point | None) -> Point:
        point = self._laplace.evaluate(parameters, near)
        value, gradient, _ = self._penalty(parameters)
        return point._replace(value=point.value + value, gradient=point.gradient + gradient)

    def _minimise(self) -> tuple[np.ndarray, Point, bool]:
        """Fisher scoring while far from the optimum, then BFGS. Together they need about a dozen evaluations."""
        if self._prior:
            parameters = np.append(self._prior.means, self._prior.effect_sds)
        else:
            parameters = np.append(np.zeros(self._laplace.terms), np.ones(len(self._factors)))
        point, gain = self._evaluate(parameters, None), math.inf
        for _ in range(STEPS):
            if gain > 0.5:
                curvature = self._laplace.rough_curvature(point) + np.diag(self._penalty(parameters)[2])
                inverse = _inverse(curvature)
            step = -inverse @ point.gradient
            gain = -(step @ point.gradient) / 2
            if gain < GAIN_TOLERANCE:
                return parameters, point, True
            step /= max(1.0, np.abs(step).max() / LONGEST_STEP)
            rounding = 1e-13 * (1 + point.value)
            while not (trial := self._evaluate(parameters + step, point)).value <= point.value + rounding:
                step /= 3
                if np.abs(step).max() < 1e-10:
                    return parameters, point, bool(gain < 1e-4)
            change = trial.gradient - point.gradient
            if (bend := step @ change) > 0:
                turn = np.eye(len(step)) - np.outer(step, change) / bend
                inverse = turn @ inverse @ turn.T + np.outer(step, step) / bend
            else:
                inverse = 2 * inverse  # Not convex here, so the minimum is further off than it seemed.
            parameters, point = parameters + step, trial
        return parameters, point, False


def fit_glmm(
    design: np.ndarray,
    successes: np.ndarray,
    factors: Mapping[str, Factor],
    *,
    trials: np.ndarray | None = None,
    prior: Prior | None = None,
) -> GlmmFit:
    """Fit `successes` out of `trials` (one each by default) with a logit link and an intercept for each factor.

    Without a prior, `design` must have full column rank. With one, the estimates are the posterior mode. Put the
    factor with more levels first: time is linear in its levels, and cubic in those of the second.

    References
    ----------
    Bates, D., Mächler, M., Bolker, B. and Walker, S. (2015). Journal of Statistical Software 67, 1-48.

    Examples
    --------
    >>> herds = {"herd": Factor.of(["a", "b", "c", "d"])}
    >>> fit = fit_glmm(np.ones((4, 1)), np.array([5, 15, 10, 10]), herds, trials=np.full(4, 20))
    >>> round(abs(float(fit.coefficients[0])), 3), fit.singular
    (0.0, False)
    """
    if len(factors) not in (1, 2):
        raise ValueError(f"A fit takes one or two factors, not {len(factors)}.")
    successes = np.asarray(successes, dtype=float)
    counts = np.ones(len(successes)) if trials is None else np.asarray(trials, dtype=float)
    if not len(successes) or not np.isfinite(design).all() or not ((successes >= 0) & (successes <= counts)).all():
        raise ValueError("A fit needs at least one row, finite covariates, and successes between 0 and the trials.")
    constant = 0.0 if trials is None else _log_binomial_coefficients(successes, counts)
    laplace = _pooled(design, successes, counts, [factor.codes for factor in factors.values()])
    return GlmmFit(laplace, factors, prior, constant)


def _pooled(design: np.ndarray, successes: np.ndarray, trials: np.ndarray, codes: Sequence[np.ndarray]) -> Laplace:
    """Merge rows that differ only in their outcome, which changes the likelihood by a constant alone."""
    terms = {f"term{index}": column for index, column in enumerate(design.T)}
    groups = {f"factor{index}": column for index, column in enumerate(codes)}
    rows = pl.DataFrame({**groups, **terms, "successes": successes, "trials": trials})
    rows = rows.group_by([*groups, *terms], maintain_order=True).sum()
    return Laplace(
        rows.select(list(terms)).to_numpy(),
        rows["successes"].to_numpy(),
        rows["trials"].to_numpy(),
        [rows[name].to_numpy(writable=True) for name in groups],  # bincount copies an array that is read-only.
    )


def _log_binomial_coefficients(successes: np.ndarray, trials: np.ndarray) -> float:
    from scipy.special import gammaln

    return float((gammaln(trials + 1) - gammaln(successes + 1) - gammaln(trials - successes + 1)).sum())


def _inverse(curvature: np.ndarray) -> np.ndarray:
    """Invert a Hessian. A flat direction, as under separation, gets a huge but finite variance."""
    values, vectors = np.linalg.eigh((curvature + curvature.T) / 2)
    return (vectors / np.maximum(values, 1e-8)) @ vectors.T
