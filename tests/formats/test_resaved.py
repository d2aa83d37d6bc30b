"""Real tables give the same tags however a spreadsheet or a person has saved them again."""

import csv
import io
import re

import polars as pl
import pytest

from pamqa.formats.tags import read_tags

TABLES = """
tables/audacity/*.txt  tables/birdnet/analyzer_2.4.0/BirdNET_[CK]*  tables/birdnet/analyzer_2.4.0/*Table.txt
tables/birdnet/analyzer_2022*/*  tables/birdnet/birdnet_*/*  tables/birdnet/combined*/*  tables/birdnet/r_2023/*T2240*
tables/expert_lists/*[Ly].csv  tables/kaleidoscope/*  tables/raven/[LM]*.txt  tables/raven/powdermill/*03*
tables/songscope/*  tables/wildtrax/*[ng]_report.csv  tables/wildtrax/G*  labelled/boxes/*/*.csv
""".split()


def written(rows, separator, line_end="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=line_end).writerows(rows)
    return text.getvalue()


def variants(rows, separator):
    commas = [[re.sub(r"^(\s*-?[\d:]+)\.(\d+(kHz)?)$", r"\1,\2", cell) for cell in row] for row in rows]
    blank = [part for row in rows for part in (row, [], [""] * len(row))]
    yield "semicolons and decimal commas", written(commas, ";")
    yield "byte-order mark and CRLF", "\ufeff" + written(rows, separator, "\r\n")
    yield "title row and CR", written([["Survey of 2024, first pass"], [], *rows], separator, "\r")
    yield "blank rows and upper case", written([[], *blank], separator).upper()


def content(path):
    tags = read_tags(path)
    assert tags.refused == []
    text = pl.col(pl.String).str.to_uppercase().str.replace_all(r"[.,]", ".")
    return pl.concat(tags.batches()).drop("line").with_columns(text).rows()


@pytest.mark.parametrize("pattern", TABLES)
def test_a_real_table_survives_being_saved_again(reference, tmp_path, pattern):
    paths = [path for path in (reference / "data").glob(pattern) if "location" not in path.name]
    assert paths
    for path in paths:
        text = path.read_text(encoding="utf-8-sig")
        separator = max("\t;,", key=lambda mark: ("\t" in text[:50] and mark == "\t", text[:200].count(mark)))
        separator = "\t" if path.name == "CONI.txt" else separator
        rows = [
            [cell.replace("\n", " ") for cell in row] for row in csv.reader(io.StringIO(text), delimiter=separator)
        ][:400]
        copy = tmp_path / path.name
        copy.write_text(written(rows, separator), encoding="utf-8")
        expected = content(copy)
        for change, variant in variants(rows, separator):
            copy.write_bytes(variant.encode())
            assert content(copy) == expected, f"{path.name}: {change}"
