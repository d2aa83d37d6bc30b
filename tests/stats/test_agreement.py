import json

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from pamqa.errors import Refusal
from pamqa.stats.agreement import agreement_report, fit_project
from pamqa.stats.risk import published_model
from pamqa.stats.sampling import draw, inclusion_probabilities
from pamqa.stats.tables import read_agreement_table
from pamqa.stats.validation import auc_interval, cross_validate, quantile_residuals
from tests.stats.seasons import season

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def coefficients(report):
    return {row["term"]: row["estimate"] for row in report["selected"]["coefficients"]}


def assert_sound(report):
    json.dumps(report, allow_nan=False)
    assert all(abs(row["estimate"]) < 20 and 0 < row["se"] < 101 for row in report["selected"]["coefficients"])


def test_the_report_matches_lme4_and_proc(reference):
    folder = reference / "oracles" / "agreement"
    expected = json.loads((folder / "expected.json").read_text())

    report = agreement_report(
        read_agreement_table(folder / "reviews.csv"), holdout=read_agreement_table(folder / "holdout.csv")
    )

    for row, ranked in zip(report["models"], expected["ranking"], strict=True):
        model = expected["models"][ranked["model"]]
        assert (row["formula"], row["k"]) == (model["formula"], model["reference"]["K"])
        assert (row["aic"], row["weight"]) == pytest.approx((ranked["AIC"], ranked["weight"]), abs=1e-3)
    top = expected["top"]["reference"]
    assert coefficients(report) == pytest.approx(top["coef"], abs=1e-3)
    for key in ("icc", "r2_marginal", "r2_conditional"):
        assert report["selected"][key] == pytest.approx(top[key], abs=5e-4)
    for ours, theirs in (("auc", "p_species"), ("auc_without_effects", "p_population")):
        auc = expected["holdout"][theirs]
        assert list(report["validation"][ours].values()) == pytest.approx([auc["auc"], *auc["ci95"]], abs=5e-4)


def test_a_close_runner_up_with_an_uninformative_parameter_does_not_compete():
    half = season(1500).select("species", "agree", "needs_review")
    # Nearly every review occurs with both exam scores, so the score explains next to nothing.
    reviews = pl.concat([half.with_columns(test_score=85), half[50:].with_columns(test_score=95)])

    best, row, *_ = agreement_report(reviews)["models"]

    assert 1.5 < row["delta_aic"] < 2
    assert row["uninformative"] == ["Exam score"]
    assert best["competitive"]
    assert not row["competitive"]


def test_a_table_with_scores_gets_the_machine_candidates():
    report = agreement_report(season(2000, machine=True, intercept=0))

    assert report["source"] == "machine"
    assert not any("test_score" in row["formula"] or "needs_review" in row["formula"] for row in report["models"])
    assert coefficients(report)["logit(score)"] == pytest.approx(0.6, abs=0.12)


def test_absent_and_constant_columns_leave_the_candidates():
    report = agreement_report(season(600).select("species", "agree", "needs_review", test_score=90))

    formulas = {row["formula"] for row in report["models"]}
    assert formulas == {"agree ~ needs_review + (1 | species)", "agree ~ 1 + (1 | species)"}
    assert "song type" in report["remarks"][0]
    assert "exam score" in report["remarks"][1]


AWKWARD = {
    "all agree": ({"agree": 1}, "Every review agrees"),
    "all disagree": ({"agree": 0}, "Every review disagrees"),
    "one species": ({"species": 7}, "one species"),
    "one recording": ({"recording": 7}, "one recording"),
    "constant": ({"needs_review": False}, "never vary"),
    "no exams": ({"test_score": None}, "No review gives"),
    "some exams": ({"test_score": pl.when(pl.col("transcriber") > 2).then("test_score")}, "exam score is missing"),
    "separation": ({"agree": ~pl.col("needs_review")}, "separation"),
    "singular": ({"species": pl.int_range(pl.len()).over("agree", "needs_review") % 5}, "singular"),
    "no transcribers": ({"transcriber": None}, "fewer than two transcribers"),
}


@pytest.mark.parametrize(("changes", "remark"), AWKWARD.values(), ids=AWKWARD)
def test_awkward_reviews_give_a_sound_result_and_a_remark(changes, remark):
    reviews, crossed = season(400, intercept=1.5).with_columns(**changes), "transcriber" in changes

    fit = fit_project(reviews, source="human", crossed=crossed)

    chances = fit.model.p_agree(season(500, seed=1, species=90))
    assert 0 < chances.min() <= chances.max() < 1
    for report in (fit.report, agreement_report(reviews, crossed=crossed)):
        assert_sound(report)
        assert remark in " ".join(report["remarks"])


@settings(max_examples=15)
@given(size=st.integers(1, 60), species=st.integers(1, 30), seed=st.integers(0, 999), machine=st.booleans())
def test_any_handful_of_reviews_gives_a_sound_result(size, species, seed, machine):
    reviews = season(size, seed=seed, species=species, machine=machine, intercept=1)

    fit = fit_project(reviews, source="machine" if machine else "human", crossed=seed % 2 == 0)

    assert fit.report["leans_on_published"]
    assert_sound(fit.report)
    assert_sound(agreement_report(reviews))


@pytest.mark.parametrize("source", ["human", "machine"])
def test_one_review_moves_the_published_model_a_little_in_its_direction(source):
    tags = season(300, machine=source == "machine")
    before = published_model(source).p_agree(tags).mean()

    worse, better = (fit_project(tags[:1].with_columns(agree=agree), source=source) for agree in (0, 1))

    assert before - 0.2 < worse.model.p_agree(tags).mean() < before < better.model.p_agree(tags).mean() < before + 0.2
    assert "leans on" in worse.report["remarks"][0]


def test_reviews_drawn_by_risk_overrule_the_published_model_without_bias():
    tags = season(40_000, intercept=1.5, needs_review=0.5)
    chances = inclusion_probabilities(1 - published_model("human").p_agree(tags), 6000)
    reviews = tags[draw(chances, np.random.default_rng(0)).rows]

    fit = fit_project(reviews, source="human")

    assert not fit.report["leans_on_published"]
    assert coefficients(fit.report)["needs_review"] == pytest.approx(0.5, abs=0.25)
    assert reviews["agree"].mean() < tags["truth"].mean() - 0.04
    assert fit.model.p_agree(tags).mean() == pytest.approx(tags["truth"].mean(), abs=0.012)


def test_pure_noise_does_not_look_predictable():
    reviews = season(4000, species=80).with_columns(agree=np.random.default_rng(1).random(4000) < 0.7)

    validation = fit_project(reviews, source="human").report["validation"]

    assert validation["auc"]["low"] < 0.52
    assert abs(validation["pearson_r"]) < 0.35


def test_no_recording_is_on_both_sides_of_a_fold():
    shared = []

    def predict(seen, rest):
        shared.append(set(seen["recording"]) & set(rest["recording"]))
        return rest["truth"].to_numpy()

    assert cross_validate(season(300), predict, np.random.default_rng(0))["method"] == "5 folds by recording"
    assert shared == [set()] * 6


def test_auc_counts_a_tie_as_a_half():
    tags = season(500)
    agree, rounded = tags["agree"].to_numpy(), tags["truth"].round(1).to_numpy()
    assert auc_interval(agree, rounded)["estimate"] == pytest.approx(roc_auc_score(agree, rounded))


def test_residuals_are_normal_for_the_true_model_only():
    tags = season(5000)

    def gap(fitted):
        residuals = quantile_residuals(tags["agree"].to_numpy(), fitted, np.random.default_rng(0))
        assert sum(residuals["counts"]) == 5000
        return np.median(np.abs(np.subtract(residuals["sample"], residuals["theoretical"])))

    assert gap(tags["truth"].to_numpy()) < 0.08 < 0.3 < gap(np.full(5000, 0.5))


def test_tables_that_cannot_be_fitted_are_refused():
    tags = season(400)
    with pytest.raises(Refusal, match="nothing to fit"):
        fit_project(tags[:0], source="human")
    with pytest.raises(Refusal, match="mixes machine and human"):
        agreement_report(tags.with_columns(score=pl.when(pl.col("needs_review")).then(0.5)))
    with pytest.raises(Refusal, match="holdout table lacks"):
        agreement_report(tags, holdout=tags.select("species", "agree"))
