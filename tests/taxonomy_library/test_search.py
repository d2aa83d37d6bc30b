import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamqa.taxonomy.search import search
from pamqa.taxonomy.world import Taxon, world_list


@pytest.mark.parametrize(
    "query",
    ["WTSP", "wtps", "wh thr sp", "zono alb", "wite throted sparow", "White-throated Sparrow", "whitethroatedspar"],
)
def test_a_species_comes_first_however_it_is_typed(query):
    assert search(query, world_list().taxa)[0][0].code == "WTSP"


def test_a_former_name_finds_the_species():
    assert search("gray jay", world_list().taxa)[0][0].common_name == "Canada Jay"


def test_only_the_given_taxa_are_searched_even_after_the_list_changes():
    taxa = [Taxon("Rana cascadae", "Cascades Frog", "CAFR")]
    assert search("ovenbird", taxa) == []

    taxa.append(world_list().find("OVEN"))
    assert search("ovenbird", taxa) == [(taxa[1], 100)]


@pytest.mark.parametrize("query", ["", "  ", "(*", "qqqqqqq"])
def test_nothing_matches_nonsense(query):
    assert search(query, world_list().taxa) == []


@given(st.text("abeinorst -'(\\é", max_size=12))
def test_results_are_distinct_limited_and_best_first(query):
    found = search(query, world_list().taxa, limit=5)
    scores = [score for _, score in found]

    assert len({taxon for taxon, _ in found}) == len(found) <= 5
    assert scores == sorted(scores, reverse=True)
    assert all(0 < score <= 100 for score in scores)
