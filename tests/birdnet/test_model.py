from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from pamqa.birdnet import cut
from pamqa.birdnet.files import read_labels
from pamqa.birdnet.model import Model, Scorer
from pamqa.birdnet.range_filter import birdnet_week, species_in_range
from pamqa.errors import Refusal


def test_the_cut_is_remembered_and_gives_logits_and_embeddings(analyser, model_files, model_cache, monkeypatch):
    monkeypatch.delattr(cut, "cut_model")
    silence = [np.zeros(144000, np.float32)]

    (scores,) = Scorer(Model(model_files, model_cache)).score(silence)

    assert (scores.logits.shape, scores.embedding.shape) == ((6522,), (1024,))
    assert np.isfinite(scores.logits).all()
    assert np.array_equal(scores.logits, next(Scorer(analyser.model).score(silence)).logits)


def test_a_damaged_cache_is_made_again_under_any_path(analyser, model_files, model_cache, tmp_path):
    (cached,) = model_cache.iterdir()
    (tmp_path / cached.name).write_bytes(cached.read_bytes()[:1000])
    acoustic = tmp_path / "Forêt 鸟.tflite"
    acoustic.symlink_to(model_files.acoustic)

    assert Model(replace(model_files, acoustic=acoustic), tmp_path).network == analyser.model.network
    assert (tmp_path / cached.name).stat().st_size == cached.stat().st_size


def test_a_cut_that_disagrees_with_the_stock_model_is_refused(model_files, tmp_path, monkeypatch):
    mel_waves = cut.mel_waves
    monkeypatch.setattr(cut, "mel_waves", lambda *constants: mel_waves(*constants) * 1.1)
    with pytest.raises(Refusal, match="not the 32-bit model"):
        Model(model_files, tmp_path)
    assert not list(tmp_path.iterdir())


def test_another_model_or_part_of_one_is_refused(model_files, tmp_path):
    partial = tmp_path / "partial.tflite"
    partial.write_bytes(model_files.acoustic.read_bytes()[:1_000_000])
    for path in (partial, model_files.range_model, model_files.labels):
        with pytest.raises(Refusal, match="Fetch"):
            Model(replace(model_files, acoustic=path), tmp_path)


@pytest.mark.parametrize(
    ("month", "day", "week"), [(1, 1, 1), (1, 7, 1), (1, 8, 2), (1, 31, 4), (2, 1, 5), (12, 31, 48)]
)
def test_a_month_has_four_weeks(month, day, week):
    assert birdnet_week(date(2024, month, day)) == week


def test_the_range_filter_knows_place_and_season(model_files):
    labels = read_labels(model_files)

    def in_edmonton(when):
        return {labels[index].partition("_")[2] for index in species_in_range(model_files, 53.5, -113.5, when)}

    summer, winter, all_year = in_edmonton(date(2024, 6, 5)), in_edmonton(date(2024, 1, 15)), in_edmonton(None)
    assert "Yellow Warbler" in (summer & all_year) - winter
    assert "Black-capped Chickadee" in summer & winter
    assert "Eurasian Blackbird" not in all_year
    with pytest.raises(Refusal, match="no range model"):
        species_in_range(replace(model_files, range_model=None), 53.5, -113.5, None)
