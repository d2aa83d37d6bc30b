import pytest

from pamqa.birdnet.files import read_labels, read_species_list
from pamqa.errors import Refusal

LABELS = [
    "Accipiter cooperii_Cooper's Hawk",
    "Curruca communis_Greater Whitethroat",
    "Dog_Dog",
    "Poecile atricapillus_Black-capped Chickadee",
    "Turdus migratorius_American Robin",
]


@pytest.mark.parametrize(
    "text",
    [
        "Turdus migratorius_American Robin\nAccipiter cooperii_Cooper's Hawk",
        "Turdus migratorius_Merle d'Amérique\nAccipiter cooperii_Épervier de Cooper\n",
        "\ufeffTURDUS  MIGRATORIUS \r\n\r\ncooper’s hawk\r\nAmerican Robin\r\n",
        "# Spring\nSpecies\n1. American Robin (Turdus migratorius)\n2. Coopers Hawk # rare",
        'Scientific name;Common name\n"Turdus migratorius";"American Robin"\n;\nAccipiter cooperii;',
        "turdus_migratorius\nAstur cooperii",
        "sep=,\nSpring survey,\nName,Rank\nTurdus migratorius,species\nAccipiter cooperii,species",
        "AMRO\ncoohaw",
        "Astur cooperii_Cooper's Hawk\nAmerican Robin\tAMRO\t12",
    ],
)
def test_a_list_is_read_as_people_type_it(text):
    assert read_species_list(text, LABELS) == [0, 4]


def test_an_older_name_finds_its_label():
    assert read_species_list("Sylvia communis\ndog", LABELS) == [1, 2]


@pytest.mark.parametrize("line", ["Amercan Robbin", "Blue Jay", "American Robin, Dog", "American Robin, Dgo"])
def test_a_line_that_is_not_one_known_species_is_named(line):
    with pytest.raises(Refusal, match=f"line 3 “{line}”"):
        read_species_list(f"Dog\n\n{line}", LABELS)


def test_an_empty_list_is_refused():
    with pytest.raises(Refusal, match="names no species"):
        read_species_list("\n# none\n", LABELS)


@pytest.mark.parametrize("part", [slice(0, 1), slice(1, 2), slice(0, 2)])
def test_each_of_birdnets_own_names_finds_its_label(model_files, part):
    labels = read_labels(model_files)
    text = "\n".join("_".join(label.split("_")[part]) for label in labels)
    assert read_species_list(text, labels) == list(range(len(labels)))
