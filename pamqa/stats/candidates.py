"""The paper's candidate models of agreement, fitted by maximum likelihood and ranked by AIC."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pamqa.stats.covariates import CONTINUOUS, INTERCEPT, SCORE, TERMS, Z_95, Scale, Source, design_matrix, known
from pamqa.stats.glmm import Factor, GlmmFit, fit_glmm
from pamqa.stats.report import CandidateRow

COMPETITIVE_AIC = 2.0

# The fixed effects of Table 1, in its order.
PAPER_CANDIDATES = (
    "test_score + needs_review + song_type + rarity",
    "test_score + needs_review + song_type + max_freq + rarity",
    "test_score * rarity + needs_review + song_type",
    "test_score + needs_review + song_type + max_freq + I(max_freq^2) + rarity",
    "test_score * rarity + needs_review + song_type + max_freq",
    "needs_review + song_type + rarity",
    "needs_review + song_type + max_freq + I(max_freq^2)",
    "needs_review + song_type + max_freq + I(max_freq^2) + rarity",
    "test_score + needs_review + song_call + rarity",
    "test_score + song_type + max_freq + I(max_freq^2) + rarity",
    "test_score + needs_review + song_call + max_freq + I(max_freq^2) + rarity",
    "needs_review + rarity",
    "needs_review",
    "test_score + song_type + max_freq + I(max_freq^2)",
    "rarity",
    "song_type + max_freq",
)
CATEGORIES = {"song_type": ("song_typeclick_trill", "song_typepolynoise_phrase"), "song_call": ("song_callsong",)}
COLUMN_NAMES = {
    "test_score": "exam score",
    "score": "recogniser score",
    "needs_review": "needs-review flag",
    "song_type": "song type",
    "song_call": "choice of song or call",
    "max_freq": "maximum frequency",
    "rarity": "commonness",
}


@dataclass(frozen=True, eq=False)
class Candidate:
    terms: tuple[str, ...]
    fit: GlmmFit

    @property
    def formula(self) -> str:
        return formula(self.terms, list(self.fit.variances))


def candidate_terms(source: Source) -> list[tuple[str, ...]]:
    """Return each candidate's terms. For machine tags the score stands in for both of the transcriber's traits."""
    candidates = []
    for fixed in PAPER_CANDIDATES:
        if source == "machine":
            fixed = fixed.replace("test_score", SCORE).replace("needs_review", SCORE)
        terms = [INTERCEPT]
        for part in fixed.split(" + "):
            terms += [*part.split(" * "), part.replace(" * ", ":")] if " * " in part else CATEGORIES.get(part, (part,))
        candidates.append(tuple(dict.fromkeys(terms)))
    return candidates


def formula(terms: Sequence[str], factors: Sequence[str]) -> str:
    """Write a model as lme4 would take it.

    >>> formula(candidate_terms("human")[2], ["species"])
    'agree ~ test_score * rarity + needs_review + song_type + (1 | species)'
    """
    categories = {term: name for name, members in CATEGORIES.items() for term in members}
    products = {main: term.replace(":", " * ") for term in terms if ":" in term for main in [term, *term.split(":")]}
    parts = dict.fromkeys((categories | products).get(term, term) for term in terms if term != INTERCEPT)
    return f"agree ~ {' + '.join(parts) or 1}" + "".join(f" + (1 | {factor})" for factor in sorted(factors))


def sample_scales(reviews: pl.DataFrame) -> dict[str, Scale]:
    """Return z-scores by the reviews' own mean and n - 1 SD, as the paper made them, with no limits."""
    scales = {}
    for name in CONTINUOUS:
        values = known(reviews, name).cast(pl.Float64).to_numpy()
        mean, sd = (values.mean(), values.std(ddof=1)) if len(values) and np.ptp(values) else (values[:1].sum(), 1.0)
        scales[name] = Scale(float(mean), float(sd), -math.inf, math.inf)
    return scales


def review_factors(reviews: pl.DataFrame, *, crossed: bool) -> dict[str, Factor]:
    crossed = crossed and known(reviews, "transcriber").n_unique() > 1
    factors = {name: Factor.of(reviews[name]) for name in ("species", "transcriber")[: 1 + crossed]}
    return dict(sorted(factors.items(), key=lambda item: -len(item[1].levels)))  # The faster order.


def rank_candidates(
    reviews: pl.DataFrame, source: Source, scales: Mapping[str, Scale], factors: Mapping[str, Factor]
) -> list[Candidate]:
    """Fit each distinct candidate, without the terms that these reviews cannot estimate. Lowest AIC first."""
    wanted = candidate_terms(source)
    terms = list(dict.fromkeys(term for candidate in wanted for term in candidate))
    design = design_matrix(reviews, terms, scales)
    products = design.T @ design
    agree = reviews["agree"].cast(pl.Float64).to_numpy()
    fitted: dict[frozenset[int], Candidate] = {}
    for candidate in wanted:
        columns: list[int] = []
        # Interactions last, so that a main effect is never the one to go.
        for term in sorted(candidate, key=lambda term: ":" in term):
            has_mains = ":" not in term or all(terms.index(main) in columns for main in term.split(":"))
            if has_mains and _adds_rank(products, columns, terms.index(term)):
                columns.append(terms.index(term))
        if frozenset(columns) not in fitted:
            fit = fit_glmm(design[:, columns], agree, factors)
            fitted[frozenset(columns)] = Candidate(tuple(terms[column] for column in columns), fit)
    return sorted(fitted.values(), key=lambda candidate: candidate.fit.aic)


def candidates_table(ranked: Sequence[Candidate]) -> list[CandidateRow]:
    """Return Table 1. A runner-up competes only if it is within 2 AIC and no parameter's interval includes zero.

    References
    ----------
    Arnold, T. W. (2010). Journal of Wildlife Management 74, 1175-1178.
    """
    deltas = [candidate.fit.aic - ranked[0].fit.aic for candidate in ranked]
    total = sum(math.exp(-delta / 2) for delta in deltas)
    rows: list[CandidateRow] = []
    for candidate, delta in zip(ranked, deltas, strict=True):
        fit, close = candidate.fit, delta <= COMPETITIVE_AIC
        vague = np.abs(fit.coefficients) < Z_95 * fit.standard_errors if close else np.zeros(len(candidate.terms))
        uninformative = [TERMS[candidate.terms[index]].label for index in np.flatnonzero(vague) if index]
        labels = dict.fromkeys(TERMS[term].label.split(":")[0] for term in candidate.terms[1:])
        rows.append(
            {
                "formula": candidate.formula,
                "label": " + ".join(labels) or "No covariates",
                "k": fit.k,
                "log_likelihood": fit.log_likelihood,
                "aic": fit.aic,
                "delta_aic": delta,
                "weight": math.exp(-delta / 2) / total,
                "best": candidate is ranked[0],
                "competitive": candidate is ranked[0] or (close and not uninformative),
                "uninformative": uninformative,
            }
        )
    return rows


def is_separated(fit: GlmmFit) -> bool:
    """Whether an estimate has run off towards infinity, as it does when some kind of tag has one verdict only."""
    return not fit.converged or fit.standard_errors.max() > 100 or max(fit.variances.values()) > 50


def data_remarks(reviews: pl.DataFrame, source: Source, *, crossed: bool) -> list[str]:
    """Say in plain words what these reviews cannot tell a model."""
    remarks = []
    if reviews["agree"].n_unique() == 1:
        verdict = "agrees" if reviews["agree"][0] else "disagrees"
        remarks.append(f"Every review {verdict} with its tag, so the reviews cannot show what makes a tag wrong.")
    if reviews["species"].n_unique() == 1:
        remarks.append("All reviews are of one species, so they cannot show how species differ.")
    if crossed and known(reviews, "transcriber").n_unique() < 2:
        remarks.append("The reviews name fewer than two transcribers, so the model has no transcriber effect.")
    used = {column for terms in candidate_terms(source) for term in terms for column in TERMS[term].columns}
    given = {label: known(reviews, name) for name, label in COLUMN_NAMES.items() if name in used}
    if absent := [label for label, values in given.items() if values.is_empty()]:
        remarks.append(f"No review gives these, so their effects were not estimated: {', '.join(absent)}.")
    if constant := [label for label, values in given.items() if values.n_unique() == 1]:
        remarks.append(f"These never vary in the reviews, so their effects were not estimated: {', '.join(constant)}.")
    remarks += [
        f"The {label} is missing from {missing:,} of {reviews.height:,} reviews, which count as typical."
        for label, values in given.items()
        if len(values) and (missing := reviews.height - len(values))
    ]
    return remarks


def singular_remarks(fit: GlmmFit) -> list[str]:
    return [
        f"The reviews show no more difference from one {factor} to the next than chance would give (a singular fit)."
        for factor, variance in fit.variances.items()
        if variance == 0 and len(fit.effects[factor].levels) > 1
    ]


def _adds_rank(products: np.ndarray, columns: Sequence[int], column: int) -> bool:
    shared = products[columns, column]
    explained = shared @ np.linalg.solve(products[np.ix_(columns, columns)], shared)
    return products[column, column] - explained > 1e-8 * products[column, column]
