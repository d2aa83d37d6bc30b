import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit

from pamqa.stats import risk
from pamqa.stats.agreement import fit_project
from pamqa.stats.risk import RiskModel, published_model
from tests.stats.seasons import season

TYPICAL = {"species": 1, "test_score": 89.0, "needs_review": False, "song_type": "other", "rarity": 0.011}


def p_agree(**changes):
    return published_model("human").p_agree(pl.DataFrame([TYPICAL | changes]))[0]


@pytest.mark.parametrize(
    ("changes", "shift"),
    [
        ({}, 0),
        ({"test_score": None}, 0),
        ({"test_score": 93}, 0.17),
        ({"needs_review": 1}, -1.35),
        ({"song_type": "click_trill"}, -1.27),
        ({"song_type": "polynoise_phrase"}, 1.35),
        ({"rarity": 0.0255}, 0.87),
    ],
)
def test_the_published_model_is_table_2_averaged_over_species(changes, shift):
    assert p_agree(**changes) == pytest.approx(stats.norm(2.59 + shift, 1.29**0.5).expect(expit), abs=1e-6)


def test_the_published_model_does_not_extrapolate():
    assert p_agree(rarity=0.9) == p_agree(rarity=0.08) < 1
    assert p_agree(test_score=10) == p_agree(test_score=80)


def test_a_machine_tag_starts_from_its_score():
    chances = published_model("machine").p_agree(pl.DataFrame({"species": [1, 1, 2], "score": [0.0, 0.37, 1.0]}))
    assert chances.tolist() == [1e-4, 0.37, 1 - 1e-4]


@given(exam=st.none() | st.floats(), rarity=st.none() | st.floats(), score=st.none() | st.floats())
def test_any_tag_gets_a_chance_strictly_between_0_and_1(exam, rarity, score):
    tags = pl.DataFrame([TYPICAL | {"test_score": exam, "rarity": rarity, "score": score}])
    for source in ("human", "machine"):
        assert 0 < published_model(source).p_agree(tags)[0] < 1


def test_a_fitted_model_survives_json_and_predicts_the_same_in_blocks(monkeypatch):
    tags = season(500)
    model = fit_project(tags[:300], source="human", crossed=True).model
    whole, interval = model.p_agree(tags), model.error_count_interval(tags, np.ones(500))

    stored = RiskModel.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False, sort_keys=True)))
    monkeypatch.setattr(risk, "BLOCK_ROWS", 64)

    assert stored.p_agree(tags) == pytest.approx(whole)
    assert stored.p_agree(tags.cast({"species": pl.String})) == pytest.approx(whole)
    assert stored.error_count_interval(tags, np.ones(500)) == pytest.approx(interval)


@pytest.mark.parametrize("count", [5, 200, 100_000])
def test_a_certain_model_gives_the_binomial_interval(count):
    certain = replace(published_model("human"), covariance=np.zeros((6, 6)), effects={})

    expected, low, high = certain.error_count_interval(pl.DataFrame([TYPICAL]), np.array([count]))

    assert expected == pytest.approx(count * expit(-2.59))
    exact = stats.binom(count, expit(-2.59))
    assert (low, high) == pytest.approx(exact.interval(0.95), abs=max(1, 0.06 * exact.std()))


def test_no_tags_hold_no_errors():
    assert published_model("human").error_count_interval(season(5)[:0], np.zeros(0)) == (0, 0, 0)


def test_the_interval_covers_each_species_and_narrows_with_reviews():
    tags = season(12_000, species=150, intercept=2.0)
    reviews, rest = tags[:3000], tags[3000:]
    fitted = fit_project(reviews, source="human").model

    def interval(model, part):
        return model.error_count_interval(part, np.ones(part.height))[1:]

    covered = [
        low <= (part["agree"] == 0).sum() <= high
        for part in rest.partition_by("species")
        for low, high in [interval(fitted, part)]
    ]
    low, high = interval(fitted, rest)
    assert np.mean(covered) > 0.93
    assert low <= (rest["agree"] == 0).sum() <= high
    assert high - low < np.ptp(interval(published_model("human"), rest)) / 5


def test_prediction_imports_nothing_heavy():
    modules = "pamqa.stats.agreement, pamqa.stats.simulation, pamqa.stats.figures"
    code = f"import sys, {modules}; print([m for m in ('scipy', 'statsmodels', 'matplotlib') if m in sys.modules])"
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout == "[]\n"
