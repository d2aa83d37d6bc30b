import csv

from pamqa.taxonomy.song_types import confusables, song_type
from pamqa.taxonomy.tables import own_table
from pamqa.taxonomy.taxon import PATTERNS, TONES
from pamqa.taxonomy.world import world_list


def test_the_examples_of_the_paper_have_its_labels():
    assert song_type("Cardellina canadensis") == ("whistle", "warble")
    assert song_type("Spizella pallida") == ("buzzy", "series")
    assert song_type("Junco hyemalis") == ("click", "trill")
    assert song_type("Ammospiza leconteii") == ("polynoise", "phrase")


def test_a_synonym_has_the_label_and_other_species_have_none():
    assert song_type("Accipiter cooperii") == song_type("Astur cooperii") == ("nasal", "series")
    assert song_type("Struthio camelus") is song_type("") is None


def test_the_tables_use_listed_names_and_known_labels():
    rows = own_table("song_types")
    names = {row["scientific_name"] for row in rows}
    names.update(name for row in own_table("confusables") for name in row["species"].split("|"))

    assert names <= {taxon.scientific_name for taxon in world_list().taxa}
    assert {row["tone"] for row in rows} == set(TONES)
    assert {row["pattern"] for row in rows} == set(PATTERNS)


def test_confusion_goes_both_ways():
    others = confusables("Vireo olivaceus")

    assert others == ["Vireo philadelphicus", "Vireo solitarius"]
    assert all("Vireo olivaceus" in confusables(other) for other in others)
    assert confusables("Sylvia communis") == ["Prunella modularis", "Sylvia borin"]
    assert confusables("Struthio camelus") == []


def test_every_species_of_the_paper_has_a_song_type(reference):
    with (reference / "papers/tag-verification-species.csv").open(encoding="utf-8") as file:
        names = [world_list().find(row["code"]).scientific_name for row in csv.DictReader(file)]

    assert sum(song_type(name) is not None for name in names) == 192
