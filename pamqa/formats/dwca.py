"""Write a Darwin Core Archive with an Occurrence core."""

import uuid
import zipfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent

import polars as pl

from pamqa.formats.eml import BoundingBox, Coverage, Metadata, eml_document, missing_for_gbif, xml_bytes
from pamqa.formats.plain import FORMULA, csv_rows, is_text

__all__ = ["Coverage", "Metadata", "missing_for_gbif", "term_iri", "write_archive"]

_CORE = "occurrence.txt"
# The terms that Darwin Core borrows. All others are its own.
_BORROWED = {
    **dict.fromkeys(("type", "language"), "http://purl.org/dc/elements/1.1/"),
    **dict.fromkeys(
        ("modified", "license", "rightsHolder", "accessRights", "bibliographicCitation", "references"),
        "http://purl.org/dc/terms/",
    ),
}


def term_iri(term: str) -> str:
    return _BORROWED.get(term, "http://rs.tdwg.org/dwc/terms/") + term


def write_archive(
    path: Path | str,
    *,
    records: Iterable[pl.DataFrame],
    terms: Sequence[str],
    metadata: Callable[[Coverage], Metadata],
) -> int:
    """Write the `terms` of each frame, and return the number of records. A failure leaves `path` as it was.

    `metadata` is called after the last record, with what the records cover.
    """
    if not terms or terms[0] != "occurrenceID":
        raise ValueError("The first term must be occurrenceID.")
    path = Path(path)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    coverage = Coverage()
    try:
        with zipfile.ZipFile(partial, "x", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
            with archive.open(_CORE, "w", force_zip64=True) as core:
                core.write(("\t".join(terms) + "\n").encode())
                for batch in records:
                    if batch.height:
                        frame = _on_one_line(batch.select(terms))
                        _extend(coverage, frame)
                        core.write(csv_rows(frame, separator="\t", guard=FORMULA))  # Here NA is Namibia.
            archive.writestr("meta.xml", _descriptor(terms))
            archive.writestr("eml.xml", eml_document(metadata(coverage), coverage))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    return coverage.count


def _on_one_line(frame: pl.DataFrame) -> pl.DataFrame:
    # Many readers of archives split at line ends and tabs before they look at quotes.
    texts = [name for name, dtype in frame.schema.items() if is_text(dtype)]
    return frame.with_columns(pl.col(texts).cast(pl.String).str.replace_all(r"[\p{Cc}\u2028\u2029]+", " "))


def _extend(coverage: Coverage, frame: pl.DataFrame) -> None:
    coverage.count += frame.height
    if "scientificName" in frame.columns:
        coverage.scientific_names.update(filter(None, frame["scientificName"].unique()))
    if "eventDate" in frame.columns:
        # The local date as written, and both ends of an interval.
        written = frame["eventDate"].unique().cast(pl.String).str.extract_all(r"\d{4}-\d\d-\d\d").explode()
        dates = written.unique().str.to_date("%Y-%m-%d", strict=False)
        if known := list(filter(None, [*dates, coverage.first_date, coverage.last_date])):
            coverage.first_date, coverage.last_date = min(known), max(known)
    if {"decimalLongitude", "decimalLatitude"} <= set(frame.columns):
        degrees = pl.col("decimalLongitude", "decimalLatitude").cast(pl.Float64, strict=False).fill_nan(None)
        places = frame.select(degrees).drop_nulls()
        if places.height:
            box = BoundingBox(*places.min().row(0), *places.max().row(0))
            old = coverage.bounding_box or box
            coverage.bounding_box = BoundingBox(
                min(box.west, old.west), min(box.south, old.south), max(box.east, old.east), max(box.north, old.north)
            )


def _descriptor(terms: Sequence[str]) -> bytes:
    root = Element("archive", xmlns="http://rs.tdwg.org/dwc/text/", metadata="eml.xml")
    core = SubElement(
        root,
        "core",
        encoding="UTF-8",
        fieldsTerminatedBy=r"\t",
        linesTerminatedBy=r"\n",
        fieldsEnclosedBy='"',
        ignoreHeaderLines="1",
        rowType=term_iri("Occurrence"),
    )
    SubElement(SubElement(core, "files"), "location").text = _CORE
    SubElement(core, "id", index="0")
    for index, term in enumerate(terms):
        SubElement(core, "field", index=str(index), term=term_iri(term))
    indent(root)
    return xml_bytes(root)
