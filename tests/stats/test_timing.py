import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

from pamqa.stats.timing import TimeModel, fit_times, published_times


def test_the_published_line_keeps_its_shape_and_meets_the_measured_mean():
    easy, usual, hard = published_times().seconds(np.array([1, 2, 3]), np.array([0, 0.113, 1]))
    assert usual == pytest.approx(39)
    assert hard / easy == pytest.approx(73 / 14.9)


def test_many_reviews_give_the_mixed_models_fit():
    rng = np.random.default_rng(0)
    species = np.repeat(np.arange(40), 200)
    rate = np.linspace(0, 0.6, 40)[species]
    seconds = rng.gamma(4, (6 + 20 * rate + rng.normal(0, 1, 40)[species]) / 4)
    agree = np.tile(np.arange(200), 40) >= 200 * rate

    fitted = fit_times(pl.DataFrame({"species": species, "seconds": seconds, "agree": agree}))

    model = TimeModel.from_dict(json.loads(json.dumps(fitted.to_dict(), allow_nan=False)))
    mixed = sm.MixedLM(seconds, sm.add_constant(rate), species).fit(method="powell")
    assert [model.intercept_s, model.slope_s] == pytest.approx(mixed.fe_params, rel=0.04)
    assert model.seconds(species, rate) == pytest.approx(mixed.fittedvalues, abs=0.3)
    assert "8,000 timed reviews" in model.remark


def test_times_move_from_the_published_ones_as_reviews_come():
    def usual(count):
        reviews = pl.DataFrame(
            {"species": np.arange(count) % 6, "seconds": np.full(count, 5.0), "agree": np.ones(count)}
        )
        return fit_times(reviews).seconds(np.array([99]), np.array([0.0]))[0]

    assert 25 < usual(0) > usual(1) > usual(10) > 4
    assert usual(200) == pytest.approx(5, abs=0.2)


@given(st.lists(st.tuples(st.integers(0, 6), st.none() | st.floats(), st.none() | st.integers(0, 1)), max_size=70))
def test_any_reviews_give_positive_finite_times(rows):
    reviews = pl.DataFrame(rows, {"species": pl.Int64, "seconds": pl.Float64, "agree": pl.Int64}, orient="row")
    seconds = fit_times(reviews).seconds(np.arange(8), np.linspace(0, 1, 8))
    assert np.isfinite(seconds).all()
    assert seconds.min() > 0
