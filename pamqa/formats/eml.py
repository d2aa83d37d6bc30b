"""The description of a dataset, in GBIF's profile (1.3) of the Ecological Metadata Language."""

import re
from dataclasses import dataclass, field
from datetime import date
from typing import NamedTuple
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

LICENCES = {
    "CC0-1.0": ("Creative Commons Zero v1.0 Universal", "http://creativecommons.org/publicdomain/zero/1.0/legalcode"),
    "CC-BY-4.0": (
        "Creative Commons Attribution 4.0 International",
        "http://creativecommons.org/licenses/by/4.0/legalcode",
    ),
    "CC-BY-NC-4.0": (
        "Creative Commons Attribution Non Commercial 4.0 International",
        "http://creativecommons.org/licenses/by-nc/4.0/legalcode",
    ),
}
_NAMESPACE = "https://eml.ecoinformatics.org/eml-2.2.0"
_NOT_GIVEN = "Not given"  # The schema allows no empty title, creator or contact.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class BoundingBox(NamedTuple):
    west: float
    south: float
    east: float
    north: float


@dataclass
class Coverage:
    """What the records of an archive span."""

    count: int = 0
    first_date: date | None = None
    last_date: date | None = None
    bounding_box: BoundingBox | None = None
    scientific_names: set[str] = field(default_factory=set)


@dataclass
class Metadata:
    identifier: str = ""
    title: str = ""
    description: str = ""
    creator: str = ""
    publisher: str = ""
    contact_email: str = ""
    licence: str = ""
    methods: list[str] = field(default_factory=list)
    published: date = field(default_factory=date.today)

    def __post_init__(self) -> None:
        if self.licence and self.licence not in LICENCES:
            raise ValueError(f"The licence must be empty or one of {', '.join(LICENCES)}, not {self.licence!r}.")


def missing_for_gbif(metadata: Metadata) -> list[str]:
    """Say what GBIF will still want before it publishes the archive."""
    wanted = {
        "A title": metadata.title,
        "A description of the dataset": metadata.description,
        "A creator: the person or team to credit": metadata.creator,
        "A publisher: the organisation that is registered with GBIF": metadata.publisher,
        "A contact e-mail address": metadata.contact_email,
        "A licence: CC0, CC BY or CC BY-NC": metadata.licence,
    }
    return [want for want, given in wanted.items() if not _clean(given)]


def _clean(text: str) -> str:
    return _NOT_XML.sub(" ", text).strip()


def _add(parent: Element, path: str, text: str = "") -> Element:
    for tag in path.split("/"):
        parent = ElementTree.SubElement(parent, tag)
    parent.text = _clean(text) or None
    return parent


def xml_bytes(root: Element) -> bytes:
    return ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True) + b"\n"


def eml_document(metadata: Metadata, coverage: Coverage) -> bytes:
    root = Element(
        "eml:eml",
        {
            "xmlns:eml": _NAMESPACE,
            "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
            "xsi:schemaLocation": f"{_NAMESPACE} https://rs.gbif.org/schema/eml-gbif-profile/1.3/eml.xsd",
            "packageId": _clean(metadata.identifier),
            "system": "http://gbif.org",
            "scope": "system",
        },
    )
    dataset = _add(root, "dataset")
    if _clean(metadata.identifier):
        _add(dataset, "alternateIdentifier", metadata.identifier)
    _add(dataset, "title", _clean(metadata.title) or _NOT_GIVEN)
    _add_party(dataset, "creator", metadata.creator)
    if _clean(metadata.creator):
        _add_party(dataset, "metadataProvider", metadata.creator)
    _add(dataset, "pubDate", metadata.published.strftime("%Y-%m-%d"))
    abstract = _add(dataset, "abstract")
    for paragraph in re.split(r"\n\s*\n", _clean(metadata.description) or _NOT_GIVEN):
        _add(abstract, "para", paragraph)
    if metadata.licence:
        _add_licence(dataset, metadata.licence)
    _add_coverage(dataset, coverage)
    contact = _add_party(dataset, "contact", _clean(metadata.creator) or metadata.publisher)
    if _clean(metadata.contact_email):
        _add(contact, "electronicMailAddress", metadata.contact_email)
    if _clean(metadata.publisher):
        _add_party(dataset, "publisher", metadata.publisher)
    if steps := [step for step in metadata.methods if _clean(step)]:
        methods = _add(dataset, "methods")
        for step in steps:
            _add(methods, "methodStep/description/para", step)
    ElementTree.indent(root)
    return xml_bytes(root)


def _add_party(dataset: Element, role: str, name: str) -> Element:
    # A name is free text and may be a team's, so it is not cut into a given name and a surname.
    party = _add(dataset, role)
    _add(party, "organizationName" if _clean(name) else "positionName", _clean(name) or _NOT_GIVEN)
    return party


def _add_licence(dataset: Element, licence: str) -> None:
    name, url = LICENCES[licence]
    link = _add(_add(dataset, "intellectualRights/para", "Licence:"), "ulink")
    link.set("url", url)
    _add(link, "citetitle", name)
    licensed = _add(dataset, "licensed")
    _add(licensed, "licenseName", name)
    _add(licensed, "url", f"https://spdx.org/licenses/{licence}.html")
    _add(licensed, "identifier", licence)


def _add_coverage(dataset: Element, coverage: Coverage) -> None:
    element = Element("coverage")
    if box := coverage.bounding_box:
        geographic = _add(element, "geographicCoverage")
        _add(geographic, "geographicDescription", "The box round the records' coordinates.")
        bounds = _add(geographic, "boundingCoordinates")
        for side in ("west", "east", "north", "south"):
            _add(bounds, f"{side}BoundingCoordinate", f"{getattr(box, side):.6f}")
    if coverage.first_date and coverage.last_date:
        dates = _add(element, "temporalCoverage/rangeOfDates")
        _add(dates, "beginDate/calendarDate", coverage.first_date.isoformat())
        _add(dates, "endDate/calendarDate", coverage.last_date.isoformat())
    if names := sorted(filter(_clean, coverage.scientific_names)):
        taxonomic = _add(element, "taxonomicCoverage")
        for name in names:
            _add(taxonomic, "taxonomicClassification/taxonRankValue", name)
    if len(element):
        dataset.append(element)
