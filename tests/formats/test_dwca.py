import csv
import zipfile
from datetime import date

import polars as pl
import pytest
from dwca.read import DwCAReader
from lxml import etree

from pamqa.formats.dwca import Coverage, Metadata, missing_for_gbif, term_iri, write_archive

TERMS = ["occurrenceID", "scientificName", "eventDate", "decimalLatitude", "decimalLongitude", "occurrenceRemarks"]
FULL = Metadata(
    identifier="urn:example:1",
    title="Birds <&> frogs\x0b",
    description="One.\n\nTwo.",
    creator="A team",
    publisher="An institute",
    contact_email="data@example.org",
    licence="CC-BY-4.0",
    methods=["Recorded.", "", "Verified."],
    published=date(2025, 1, 2),
)


def records(*rows):
    return pl.DataFrame(rows, schema=TERMS, orient="row")


def two_batches():
    yield records(("1", "Junco hyemalis", "2024-06-12T23:30:00-06:00", 53.5, -113.5, ""))
    yield pl.DataFrame()
    yield records(
        ("2", "Vireo gilvus", "2023-05-01/2023-05-02", -0.00001, 10.0, "far"), ("3", "", None, None, None, "")
    )


def read_back(path):
    with DwCAReader(str(path)) as archive:
        return [{term: row.data[term_iri(term)] for term in TERMS} for row in archive], archive.metadata


def test_an_archive_reads_back_with_what_it_covers(tmp_path):
    seen = []

    count = write_archive(
        tmp_path / "a.zip", records=two_batches(), terms=TERMS, metadata=lambda c: seen.append(c) or FULL
    )

    rows, eml = read_back(tmp_path / "a.zip")
    assert count == 3
    assert [(row["occurrenceID"], row["decimalLatitude"], row["decimalLongitude"]) for row in rows] == [
        ("1", "53.5", "-113.5"),
        ("2", "-0.00001", "10"),
        ("3", "", ""),
    ]
    box = (-113.5, -0.00001, 10, 53.5)
    assert seen == [Coverage(3, date(2023, 5, 1), date(2024, 6, 12), box, {"Junco hyemalis", "Vireo gilvus"})]
    assert eml.findtext("dataset/title") == "Birds <&> frogs"
    assert float(eml.findtext(".//westBoundingCoordinate")) == -113.5


def test_text_stays_text(tmp_path):
    texts = {
        "a\tb\r\nc\x00d\u2028e": "a b c d e",
        '"chip" or "tsip"': '"chip" or "tsip"',
        "<b>é, \\n": "<b>é, \\n",
        "=1+1": "'=1+1",
        "\t@x": "' @x",
        "NA": "NA",
    }
    frame = records(*((str(number), "", "", "-33.9", "-70", text) for number, text in enumerate(texts)))

    write_archive(tmp_path / "a.zip", records=[frame], terms=TERMS, metadata=lambda _: FULL)

    rows, _ = read_back(tmp_path / "a.zip")
    assert [row["occurrenceRemarks"] for row in rows] == list(texts.values())
    assert {row["decimalLatitude"] for row in rows} == {"-33.9"}


def test_a_failure_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.zip").write_bytes(b"earlier")

    with pytest.raises(ValueError, match="licence"):
        write_archive(
            tmp_path / "a.zip", records=two_batches(), terms=TERMS, metadata=lambda _: Metadata(licence="MIT")
        )

    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"earlier"]


def test_what_gbif_will_want_is_listed():
    assert missing_for_gbif(FULL) == []
    assert len(missing_for_gbif(Metadata(title=" "))) == 6


@pytest.fixture(scope="module")
def schemas(reference):
    folder = reference / "data/dwc/schemas"

    def compiled(path):
        class Offline(etree.Resolver):
            def resolve(self, url, public_id, context):
                if url.endswith("/xml.xsd"):
                    return self.resolve_filename(str(folder / "eml-gbif-profile-1.3/xml.xsd"), context)
                return None

        parser = etree.XMLParser(no_network=True)
        parser.resolvers.add(Offline())
        schema = etree.parse(path, parser)
        for unused in schema.xpath("/*/*[@namespace='http://rs.tdwg.org/dwc/terms/']"):
            schema.getroot().remove(unused)
        return etree.XMLSchema(schema)

    return {
        "meta.xml": compiled(folder / "tdwg_dwc_text.xsd"),
        "eml.xml": compiled(folder / "eml-gbif-profile-1.3/eml.xsd"),
    }


@pytest.mark.parametrize(("metadata", "batches"), [(FULL, list(two_batches())), (Metadata(), [])])
def test_the_xml_follows_the_schemas(tmp_path, schemas, metadata, batches):
    count = write_archive(tmp_path / "a.zip", records=batches, terms=TERMS, metadata=lambda _: metadata)

    with zipfile.ZipFile(tmp_path / "a.zip") as archive:
        for name, schema in schemas.items():
            schema.assertValid(etree.fromstring(archive.read(name)))
        assert b"individualName" not in archive.read("eml.xml")
    assert len(read_back(tmp_path / "a.zip")[0]) == count


def test_every_simple_term_gets_its_recommended_iri(reference):
    folder = reference / "data/dwc/terms"
    with (folder / "term_versions.csv").open(encoding="utf-8") as file:
        recommended = {row["term_iri"] for row in csv.DictReader(file) if row["status"] == "recommended"}
    terms = (folder / "simple_dwc_vertical.csv").read_text("utf-8").split()

    assert len(terms) > 150
    assert [term for term in terms if term_iri(term) not in recommended] == []
