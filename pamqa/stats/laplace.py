"""The Laplace approximation to a binomial GLMM's likelihood, with its exact gradient.

Effects are spherical, as in lme4: the log-odds are `X @ coefficients + sum(sd[k] * u[k][codes[k]])`, with each `u`
standard normal. The likelihood is then even in each SD and smooth at zero, so no fit needs a bound.
`docs/agreement-model.md` has the formulas.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pamqa.stats.covariates import expit

MODE_TOLERANCE = 1e-10
MODE_STEPS = 200


class Precision:
    """The curvature `I + Λ'Z'WZΛ` of the effects at their mode, for one factor: a diagonal matrix."""

    def __init__(self, codes: Sequence[np.ndarray], sds: np.ndarray, weights: np.ndarray) -> None:
        self.codes, self.sds = codes, sds
        self.level_weights = np.bincount(codes[0], weights)
        self.diagonal = 1 + sds[0] ** 2 * self.level_weights

    def solve(self, vectors: Sequence[np.ndarray]) -> list[np.ndarray]:
        return [vectors[0] / self.diagonal]

    def log_determinant(self) -> float:
        return np.log(self.diagonal).sum()

    def inverse_parts(self) -> tuple[list[np.ndarray], np.ndarray]:
        """Return the inverse's diagonal, by factor, and the variance of each row's summed effects."""
        return [1 / self.diagonal], (self.sds[0] ** 2 / self.diagonal)[self.codes[0]]


class CrossedPrecision(Precision):
    """The same for two crossed factors. The first is eliminated, leaving a dense matrix the size of the second."""

    def __init__(self, codes: Sequence[np.ndarray], sds: np.ndarray, weights: np.ndarray, cells: np.ndarray) -> None:
        super().__init__(codes, sds, weights)
        self.cells = cells
        second_weights = np.bincount(codes[1], weights)
        shape = len(self.diagonal), len(second_weights)
        self.cross = sds[0] * sds[1] * np.bincount(cells, weights, shape[0] * shape[1]).reshape(shape)
        self.scaled_cross = self.cross / self.diagonal[:, None]
        self.schur = np.diag(1 + sds[1] ** 2 * second_weights) - self.cross.T @ self.scaled_cross
        self.schur_inverse = np.linalg.inv(self.schur)

    def solve(self, vectors: Sequence[np.ndarray]) -> list[np.ndarray]:
        second = self.schur_inverse @ (vectors[1] - vectors[0] @ self.scaled_cross)
        return [(vectors[0] - self.cross @ second) / self.diagonal, second]

    def log_determinant(self) -> float:
        return super().log_determinant() + np.linalg.slogdet(self.schur).logabsdet

    def inverse_parts(self) -> tuple[list[np.ndarray], np.ndarray]:
        between = -self.scaled_cross @ self.schur_inverse
        first = 1 / self.diagonal - (between * self.scaled_cross).sum(axis=1)
        second = np.diag(self.schur_inverse)
        a, b = self.sds
        cell_variances = a * a * first[:, None] + b * b * second + 2 * a * b * between
        return [first, second], cell_variances.ravel()[self.cells]


class Point(NamedTuple):
    """Minus the log-likelihood at some parameters, and what was found on the way to it."""

    value: float
    gradient: np.ndarray
    modes: list[np.ndarray]
    weights: np.ndarray
    precision: Precision


class Laplace:
    """Minus the log-likelihood, less its constant. Parameters are the coefficients, then one SD for each factor."""

    def __init__(
        self, design: np.ndarray, successes: np.ndarray, trials: np.ndarray, codes: Sequence[np.ndarray]
    ) -> None:
        self.design, self.successes, self.trials, self.codes = design, successes, trials, codes
        self.terms = design.shape[1]
        self.cells = codes[0] * (codes[1].max() + 1) + codes[1] if len(codes) == 2 else None

    def evaluate(self, parameters: np.ndarray, near: Point | None = None) -> Point:
        sds = parameters[self.terms :]
        fixed = self.design @ parameters[: self.terms]
        modes = near.modes if near else [np.zeros(codes.max() + 1) for codes in self.codes]
        for _ in range(MODE_STEPS):
            log_odds = fixed + self._to_rows(sds, modes)
            chances = expit(log_odds)
            expected = self.trials * chances
            residuals = self.successes - expected
            weights = expected * (1 - chances)
            precision = self._precision(sds, weights)
            scores = self._to_levels(residuals)
            steps = precision.solve([sd * score - mode for sd, score, mode in zip(sds, scores, modes, strict=True)])
            reach = sum(abs(sd) * np.abs(step).max() for sd, step in zip(sds, steps, strict=True))
            # A Newton step that moves no log-odds by more than 1 always descends.
            modes = [mode + step / max(reach, 1.0) for mode, step in zip(modes, steps, strict=True)]
            if reach < MODE_TOLERANCE:
                break

        softplus = np.maximum(log_odds, 0) + np.log1p(np.exp(-np.abs(log_odds)))
        value = self.trials @ softplus - self.successes @ log_odds
        value += (sum(mode @ mode for mode in modes) + precision.log_determinant()) / 2

        # The determinant depends on the log-odds through the weights, both directly and because the mode moves.
        inverse_diagonals, row_variances = precision.inverse_parts()
        tilt = weights * (0.5 - chances) * row_variances
        drift = precision.solve([sd * total for sd, total in zip(sds, self._to_levels(tilt), strict=True)])
        by_log_odds = tilt - residuals - weights * self._to_rows(sds, drift)
        by_sd = [
            total @ modes[k] + drift[k] @ scores[k] + (1 - inverse_diagonals[k]).sum() / (sds[k] or 1.0)
            for k, total in enumerate(self._to_levels(by_log_odds))
        ]
        return Point(float(value), np.append(by_log_odds @ self.design, by_sd), modes, weights, precision)

    def offsets(self, point: Point) -> list[np.ndarray]:
        """Return, for each factor, how far each level's effect falls when each coefficient rises by one."""
        sds = point.precision.sds
        solved = [
            point.precision.solve([sd * total for sd, total in zip(sds, self._to_levels(column), strict=True)])
            for column in self.design.T * point.weights
        ]
        return [sd * np.column_stack([by_factor[k] for by_factor in solved]) for k, sd in enumerate(sds)]

    def rough_curvature(self, point: Point) -> np.ndarray:
        """Return a positive stand-in for the Hessian: the expected information, were the weights fixed."""
        offsets = self.offsets(point)
        curvature = np.zeros((len(point.gradient),) * 2)
        for term, column in enumerate(self.design.T):
            left = column - sum(offset[:, term][codes] for offset, codes in zip(offsets, self.codes, strict=True))
            curvature[term, : self.terms] = (left * point.weights) @ self.design
        for k, totals in enumerate(self._to_levels(point.weights)):
            sd = max(abs(point.precision.sds[k]), 0.3)  # At zero the information vanishes, and the step would not.
            curvature[self.terms + k, self.terms + k] = 2 * ((sd * totals / (1 + sd**2 * totals)) ** 2).sum()
        return curvature

    def _precision(self, sds: np.ndarray, weights: np.ndarray) -> Precision:
        if self.cells is None:
            return Precision(self.codes, sds, weights)
        return CrossedPrecision(self.codes, sds, weights, self.cells)

    def _to_levels(self, values: np.ndarray) -> list[np.ndarray]:
        return [np.bincount(codes, values) for codes in self.codes]

    def _to_rows(self, sds: np.ndarray, effects: Sequence[np.ndarray]) -> np.ndarray:
        rows = (sds[0] * effects[0])[self.codes[0]]
        return rows if self.cells is None else rows + (sds[1] * effects[1])[self.codes[1]]
