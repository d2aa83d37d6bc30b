import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime

from pamqa.stats.candidates import candidate_terms, sample_scales
from pamqa.stats.covariates import INTERCEPT, design_matrix
from pamqa.stats.glmm import Factor, Prior, fit_glmm
from pamqa.stats.laplace import Laplace

TOP_TERMS = candidate_terms("human")[0]


def oracle(reference, name):
    path = reference / "oracles" / "agreement" / name
    return json.loads(path.read_text()) if name.endswith(".json") else pl.read_csv(path)


def fit_table(table, terms, factors=("species",)):
    design = design_matrix(table, terms, sample_scales(table))
    return fit_glmm(design, table["agree"].to_numpy(), {name: Factor.of(table[name]) for name in factors})


def assert_matches(fit, terms, expected):
    assert fit.converged
    assert fit.log_likelihood == pytest.approx(expected["logLik"], abs=5e-4)
    assert dict(zip(terms, fit.coefficients, strict=True)) == pytest.approx(expected["coef"], abs=1e-3)
    assert dict(zip(terms, fit.standard_errors, strict=True)) == pytest.approx(expected["se"], rel=1e-3)
    assert fit.variances == pytest.approx(expected["variance"], abs=1e-3)
    assert fit.singular == expected.get("singular", False)
    for factor, modes in expected.get("modes", {}).items():
        effects = fit.effects[factor]
        places = effects.positions(pl.Series(modes["level"]))
        assert effects.modes[places] == pytest.approx(modes["mode"], abs=1e-3)
        assert np.sqrt(effects.variances[places]) == pytest.approx(modes["sd"], abs=1e-3)


def test_every_candidate_matches_lme4(reference):
    reviews, expected = oracle(reference, "reviews.csv"), oracle(reference, "expected.json")
    for terms, model in zip(candidate_terms("human"), expected["models"].values(), strict=True):
        assert_matches(fit_table(reviews, terms), terms, model["reference"])
    assert_matches(fit_table(reviews, TOP_TERMS), TOP_TERMS, expected["top"]["reference"])


@pytest.mark.parametrize(
    ("case", "terms", "factors"),
    [
        ("crossed", TOP_TERMS, ("species", "transcriber")),
        ("singular", (INTERCEPT, "needs_review", "rarity"), ("species",)),
        ("hard", TOP_TERMS, ("species",)),
    ],
)
def test_awkward_sets_match_lme4(reference, case, terms, factors):
    fit = fit_table(oracle(reference, f"{case}.csv"), terms, factors)
    assert_matches(fit, terms, oracle(reference, "expected_extra.json")[case]["reference"])


def test_counts_out_of_trials_match_lme4(reference):
    herds = oracle(reference, "cbpp.csv")
    design = np.column_stack([np.ones(herds.height), *(herds["period"] == period for period in (2, 3, 4))])
    fit = fit_glmm(design, herds["incidence"], {"herd": Factor.of(herds["herd"])}, trials=herds["size"])
    expected = oracle(reference, "expected_extra.json")["cbpp"]["reference"]
    assert_matches(fit, [INTERCEPT, "period2", "period3", "period4"], expected)


def test_a_hundred_thousand_reviews_match_glmmtmb(reference):
    fit = fit_table(oracle(reference, "large.csv.gz"), TOP_TERMS)
    assert_matches(fit, TOP_TERMS, oracle(reference, "expected_large.json")["glmmTMB"])


@given(seed=st.integers(0, 10**6), factors=st.integers(1, 2))
def test_the_gradient_is_the_slope_of_the_likelihood(seed, factors):
    rng = np.random.default_rng(seed)
    trials = rng.integers(1, 6, 40).astype(float)
    codes = [rng.permutation(40) % levels for levels in (7, 3)[:factors]]
    laplace = Laplace(rng.normal(size=(40, 2)), rng.binomial(trials.astype(int), 0.7), trials, codes)
    parameters = rng.normal(0, 1.5, 2 + factors)

    slope = approx_fprime(parameters, lambda at: laplace.evaluate(at).value, 1e-7)

    assert laplace.evaluate(parameters).gradient == pytest.approx(slope, abs=1e-4)


def test_groups_that_do_not_differ_give_the_plain_glm():
    rng = np.random.default_rng(0)
    x = rng.normal(size=80)
    design, agree = np.tile(sm.add_constant(x), (5, 1)), np.tile(x + rng.logistic(size=80) > 0, 5).astype(float)

    fit = fit_glmm(design, agree, {"species": Factor.of(np.repeat(np.arange(5), 80))})

    plain = sm.GLM(agree, design, sm.families.Binomial()).fit()
    assert fit.variances == {"species": 0}
    assert fit.coefficients == pytest.approx(plain.params, abs=1e-4)
    assert fit.standard_errors == pytest.approx(plain.bse, rel=1e-3)
    assert fit.log_likelihood == pytest.approx(plain.llf)


def test_a_prior_holds_a_coefficient_that_the_data_say_nothing_of():
    design = np.column_stack([np.ones(6), np.zeros(6)])
    prior = Prior(means=np.array([0.0, -1.35]), sds=np.array([1.0, 0.7]), effect_sds=np.ones(1))

    fit = fit_glmm(design, np.array([1, 1, 0, 1, 0, 1]), {"species": Factor.of(list("aabbcc"))}, prior=prior)

    assert (fit.coefficients[1], fit.standard_errors[1]) == pytest.approx((-1.35, 0.7), abs=1e-5)


def test_more_successes_than_trials_are_refused():
    with pytest.raises(ValueError, match="between 0 and the trials"):
        fit_glmm(np.ones((1, 1)), np.array([2]), {"species": Factor.of(["a"])})
