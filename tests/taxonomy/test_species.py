import pytest

from apps.taxonomy.names import SpeciesIndex
from pamqa.errors import Refusal
from tests import build


@pytest.mark.parametrize(
    "names",
    [
        ("Perisoreus canadensis", "canada jay", "Gray Jay", "CAJA", "GRAJ", "gryjay", "Perisoreus canadensis_Gray Jay"),
        ("Astur cooperii", "Accipiter cooperii", "COHA", "coohaw"),
        ("Myotis lucifugus", "MYOLUC", "Mylu", "Little Brown Myotis"),
        ("Lithobates sylvaticus", "Rana sylvatica", "WOFR"),
    ],
)
def test_every_name_of_a_species_leads_to_one_row(project, names):
    assert {SpeciesIndex(project).ensure(name=name).scientific_name for name in names} == {names[0]}
    assert project.species.values_list("is_unconfirmed").get() == (False,)


@pytest.mark.parametrize(
    ("names", "kind", "taxon_class"),
    [
        ({"name": "UNWA"}, "unknown", "Aves"),
        ({"name": "NoID"}, "unknown", ""),
        ({"name": "HEWI"}, "noise", ""),
        ({"scientific": "Engine", "common": "Engine"}, "noise", ""),
        ({"scientific": "Gryllus rubens", "common": "Southeastern Field Cricket"}, "species", "Insecta"),
    ],
)
def test_what_is_not_a_bird_has_its_place(project, names, kind, taxon_class):
    species = SpeciesIndex(project).ensure(**names)

    assert (species.kind, species.taxon_class) == (kind, taxon_class)


def test_an_unknown_name_does_not_capture_the_code_beside_it(project):
    index = SpeciesIndex(project)

    assert index.ensure(common="Some other bird", code="OVEN").kind == "unresolved"
    assert str(index.ensure(name="OVEN")) == "Ovenbird"
    with pytest.raises(Refusal, match="Close names: Ovenbird"):
        index.require("Ovenbrid")


def test_a_manager_adds_a_taxon_that_tables_can_then_name(manager, project):
    fields = {"common_name": "Bush-cricket", "scientific_name": "Tettigonia viridissima", "code": "TEVI1"}
    manager.post("/p/birds/species/new/", fields | {"taxon_class": "Insecta"})
    manager.post("/p/birds/species/add/", {"name": "WOFR"})

    assert {tag.species.taxon_class for tag in build.tags(project, list(fields.values()))} == {"Insecta"}
    assert "Wood Frog" in manager.get("/p/birds/species/").text
    assert "has that species already" in manager.post("/p/birds/species/new/", fields).text
