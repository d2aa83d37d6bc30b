import csv
import subprocess
import sys
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pamqa.taxonomy.world import name_key, world_list


@pytest.fixture(scope="module")
def world():
    return world_list()


def rows_of(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        (
            "Zonotrichia albicollis",
            ["WTSP", "wtsp", "whtspa", "ZONALB", "white throated sparrow", "ZONOTRICHIA ALBICOLLIS"],
        ),
        ("Astur cooperii", ["Accipiter cooperii", "Cooper’s Hawk", "Accipiter cooperii_Cooper's Hawk", "COHA"]),
        ("Acanthis flammea", ["Acanthis flammea", "Redpoll", "Common Redpoll", "CORE", "Carduelis flammea"]),
        ("Acanthis hornemanni", ["Hoary Redpoll", "hoared"]),
        ("Perisoreus canadensis", ["Gray Jay", "Grey Jay", "GRAJ", "CAJA"]),
        ("Ammospiza leconteii", ["Le Conte's Sparrow", "LeConte's Sparrow", "Ammodramus leconteii"]),
        ("Setophaga coronata", ["Myrtle Warbler", "MYWA", "Dendroica coronata", "Setophaga coronata auduboni"]),
        ("Turdus merula", ["Common Blackbird", "Turdus merula_Amsel"]),
        ("Curruca communis", ["Sylvia communis", "Common Whitethroat"]),
        (
            "Curruca ruppeli",
            ["Rüppell's Warbler", unicodedata.normalize("NFD", "Rüppell´s Warbler"), "ruppells warbler"],
        ),
        ("Lithobates sylvaticus", ["WOFR", "Rana sylvatica"]),
        ("Canis familiaris", ["Dog_Dog", "DOGG", "Canis lupus familiaris"]),
        ("Tyto alba", ["Tyto alba", "Barn Owl", "Tyto alba_Barn Owl"]),
        ("Larus canus", ["Larus canus", "Common Gull"]),
        ("Accipiter gentilis", ["NOGO", "Northern Goshawk", "Accipiter gentilis_Northern Goshawk"]),
    ],
)
def test_every_kind_of_name_leads_to_one_species(world, expected, names):
    assert {name: world.find(name).scientific_name for name in names} == dict.fromkeys(names, expected)


def test_a_species_carries_its_classification(world):
    oven, frog = world.find("OVEN"), world.find("BCFR")

    assert (oven.kind, oven.rank, oven.kingdom) == ("species", "species", "Animalia")
    assert (oven.taxon_class, oven.order, oven.family) == ("Aves", "Passeriformes", "Parulidae")
    assert (frog.taxon_class, frog.order, frog.family) == ("Amphibia", "Anura", "Hylidae")


@pytest.mark.parametrize("name", ["", " ?", "Robin", "White-throated Sparow", "Turdus", "ZZZZ", "COFL", "my site_2024"])
def test_an_unknown_or_ambiguous_name_is_not_guessed(world, name):
    assert world.find(name) is None


@pytest.mark.parametrize(
    ("name", "kind"),
    [("UNKN", "unknown"), ("UNPA", "unknown"), ("TRFL", "unknown"), ("LIWI", "noise"), ("Siren_Siren", "noise")],
)
def test_unknown_and_noise_codes_name_no_species(world, name, kind):
    assert (world.find(name).kind, world.find(name).scientific_name) == (kind, "")


def test_a_verifier_can_pick_no_animal(world):
    none = world.find("NONE")

    assert (none.common_name, none.kind) == ("No animal", "noise")
    assert none in world.taxa


def test_every_taxon_is_found_by_the_name_that_an_export_writes(world):
    assert [taxon for taxon in world.taxa if world.find(taxon.scientific_name or taxon.code) != taxon] == []


@pytest.mark.parametrize(
    ("row", "expected"),
    [
        (("", "Hooded Crow", "HOCR"), "Corvus cornix"),
        (("TURDUS MIGRATORIUS", "Merle d'Amérique", "BLJA"), "Turdus migratorius"),
        (("CIRCUS CYANEUS", "Northern Harrier", "NOHA"), "Circus hudsonius"),
        (("Circus cyaneus", "Northern Harrier", ""), "Circus cyaneus"),
        (("Hyla veriscolor", "Gray Treefrog", "GRTF"), "Dryophytes versicolor"),
        (("Sciurus vulgaris", "Red Squirrel", ""), "Sciurus vulgaris"),
        (("", "Weißkehlammer", "whtspa"), "Zonotrichia albicollis"),
        ((" ", "", "OVEN"), "Seiurus aurocapilla"),
        (("", "Naked-tailed Armadillo", "CUNI"), None),
        (("Heavy Equipment", "Heavy Equipment", "HEAEQU"), None),
        (("Plecotus sp.", "", ""), None),
        (("", "", ""), None),
    ],
)
def test_the_names_of_a_row_are_weighed(world, row, expected):
    taxon = world.resolve(scientific=row[0], common=row[1], code=row[2])

    assert (taxon and taxon.scientific_name) == expected


def test_a_binomial_that_the_list_lacks_becomes_a_species(world):
    taxon = world.resolve(scientific="RANA CASCADAE", common="Cascades Frog", code="CAFR")

    assert (taxon.scientific_name, taxon.common_name, taxon.code) == ("Rana cascadae", "Cascades Frog", "CAFR")
    assert (taxon.kind, taxon.family) == ("species", "Ranidae")


def test_an_unidentified_row_is_never_the_species_that_shares_its_code(world):
    owl = world.resolve(scientific="MEGASCOPS", common="Unidentified Screech Owl", code="USOW")

    assert (owl.kind, owl.scientific_name, owl.code) == ("unknown", "", "USOW")
    assert world.resolve(common="Unknown Owl") == world.find("UNOW")


@given(st.text(max_size=30), st.text(max_size=30))
def test_any_text_gives_a_named_taxon_or_none(first, second):
    for taxon in (world_list().find(first), world_list().resolve(scientific=first, common=second)):
        assert taxon is None or taxon.scientific_name or taxon.common_name
    assert name_key(unicodedata.normalize("NFD", first)) == name_key(first)


def test_the_list_loads_without_pandas():
    script = "import sys, pamqa.taxonomy.world as w; w.world_list().find('?'); sys.exit('pandas' in sys.modules)"

    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_species_of_the_paper_resolve_by_code_and_by_name(world, reference):
    rows = rows_of(reference / "papers/tag-verification-species.csv")
    by_code = [world.find(row["code"]) for row in rows]

    assert by_code == [world.find(row["common_name"]) for row in rows]
    assert len({taxon.scientific_name for taxon in by_code if taxon.kind == "species"}) == 192


def test_birdnet_labels_stay_distinct(world, reference):
    labels = (reference / "data/taxonomy/BirdNET_GLOBAL_6K_V2.4_Labels.txt").read_text("utf-8").splitlines()
    taxa = [world.find(label) for label in labels]

    assert len({taxon.scientific_name or taxon.code for taxon in taxa}) == 6522
    assert sum(taxon.kind == "noise" for taxon in taxa) == 10
    assert all(taxon.family for taxon in taxa if taxon.kind == "species")
    assert taxa == [world.resolve(scientific=label.split("_")[0], common=label.split("_")[1]) for label in labels]
