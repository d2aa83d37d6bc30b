import pytest

from pamqa.errors import Refusal
from pamqa.stats.tables import read_agreement_table, read_verified_table

HEADER = "species,agree,test_score,needs_review,song_type,rarity,seconds\n"


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "OVEN,1,91.5,0,click_trill,0.02,12.5\nOVEN,0,80,1,other,0.02,\n",
        HEADER + "OVEN,1.0,0.915,,click_trill,0.02,12.5\nOVEN,0.0,0.8,x,other,0.02,NA\n",
        "Season 2024\n\nSpecies;Verdict;Exam score;Needs review;Song type;Rarity;Seconds\n"
        "OVEN;Agree;91,5%;FALSE;Click-trill;2%;12,5 s\n;;;;;;\nOven;disagree;80%;TRUE;Other;2%;\n",
    ],
    ids=["clean", "data frame", "spreadsheet"],
)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, text):
    (tmp_path / "reviews.csv").write_text(text)

    table = read_verified_table(tmp_path / "reviews.csv")

    assert table.columns == HEADER.strip().split(",")
    assert table.rows() == [("OVEN", 1, 91.5, 0, "click_trill", 0.02, 12.5), ("OVEN", 0, 80, 1, "other", 0.02, None)]


def test_a_tag_that_could_not_be_verified_has_no_verdict(tmp_path):
    (tmp_path / "reviews.csv").write_text("species,verdict\nOVEN,cannot_verify\nOVEN,agree\nOVEN,\n")
    assert read_agreement_table(tmp_path / "reviews.csv")["agree"].to_list() == [None, 1, None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("species,agree\nOVEN,1\nOVEN,2\n", 'line 3: agree "2" is not 1'),
        ("species,agree,score\nOVEN,1,87\n", 'line 2: score "87" is above 1'),
        ("species,agree\n,1\n", "line 2: species has no value"),
        ("species,correct\nOVEN,1\n", "lacks columns that are needed: agree"),
        ("species,agree\n", "no row that agrees or disagrees"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, text, message):
    (tmp_path / "reviews.csv").write_text(text)
    with pytest.raises(Refusal, match=message):
        read_agreement_table(tmp_path / "reviews.csv")
