import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamqa.stats import sampling
from tests.stats.projects import STRATEGIES, inclusion_z_scores

risks = st.lists(st.floats(0, 1), min_size=1, max_size=60).map(np.array)


@given(risks, st.integers(1, 70), st.sampled_from([0, 0.3, 1]), st.integers(1, 8))
def test_probabilities_add_up_and_a_draw_has_the_size_asked_for(risk, size, equal_share, strata_count):
    strata = np.arange(len(risk)) % strata_count
    probability = sampling.inclusion_probabilities(risk, size, equal_share=equal_share, strata=strata)
    assert probability.sum() == pytest.approx(min(size, len(risk)))
    assert ((probability > 0) & (probability <= 1)).all()
    rows = sampling.draw(probability, np.random.default_rng(0), strata=strata).rows
    assert len(set(rows)) == len(rows) == min(size, len(risk))
    drawn = np.bincount(strata[rows], minlength=strata.max() + 1)
    assert np.abs(drawn - np.bincount(strata, probability)).max() < 1


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_tags_are_drawn_as_often_as_their_stored_probability_says(strategy):
    scores = inclusion_z_scores(strategy, 600)
    assert np.abs(scores).max() < 4.5
    assert 0.6 < scores.std() < 1.3


def test_the_equal_share_bounds_the_largest_weight():
    risk = np.append(np.full(999, 1e-5), 0.9)
    assert 1 / sampling.inclusion_probabilities(risk, 100).min() <= 10 / 0.3


def test_the_first_half_of_a_weighted_sample_is_no_riskier_than_the_second():
    rng = np.random.default_rng(0)
    risk = rng.beta(1, 8, 20_000)
    first, second = np.split(risk[sampling.tag_sample(risk, 4000, rng, certain=risk > 2).rows], 2)
    assert first.mean() == pytest.approx(second.mean(), abs=0.01)
    assert first.mean() > 1.3 * risk.mean()


@given(st.integers(1, 300), st.integers(1, 400), st.integers(0, 99))
def test_a_targeted_queue_gives_one_place_in_ten_to_the_audit(tags, size, seed):
    rng = np.random.default_rng(seed)
    chosen = sampling.with_audit(np.arange(tags), size, rng)
    assert len(set(chosen.rows)) == len(chosen.rows) == min(tags, size)
    assert all(block.sum() == 1 for block in chosen.is_audit[: len(chosen.rows) // 10 * 10].reshape(-1, 10))
    assert (np.diff(chosen.rows[~chosen.is_audit]) > 0).all()
