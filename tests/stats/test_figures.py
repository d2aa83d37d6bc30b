import re
from concurrent.futures import ThreadPoolExecutor
from xml.etree import ElementTree

import polars as pl
import pytest

from pamqa.stats import figures
from pamqa.stats.agreement import agreement_report, fit_project
from pamqa.stats.planning import effort_curves, recommend
from tests.stats.seasons import season

NAME = "$x^$ <script>&\x00鸟"


@pytest.fixture(scope="module")
def drawn():
    tags = season(1500)
    report = fit_project(tags, source="human").report
    curves = effort_curves(tags.select("species", "recording", risk=1 - pl.col("truth"), seconds=30))
    calls = [
        (figures.species_figure, report, {str(species): NAME for species in range(60)}),
        (figures.residual_figure, report),
        (figures.effects_figure, report),
        (figures.covariate_figure, report),
        (figures.share_found_figure, curves),
        (figures.time_to_find_figure, curves, recommend(curves, hours=1)[0]),
    ]
    with ThreadPoolExecutor(3) as threads:
        return list(threads.map(lambda call: call[0](*call[1:]), calls))


def test_a_figure_takes_its_size_and_colours_from_the_page(drawn):
    for svg in drawn:
        root = ElementTree.fromstring(svg)
        assert "viewBox" in root.attrib
        assert not {"width", "height"} & root.attrib.keys()
        assert {text.get("fill") for text in root.findall(".//{*}text")} == {"currentColor"}
        assert not re.search("style|#ffffff|#000000", svg)


def test_figures_share_no_id_and_each_holds_what_it_refers_to(drawn):
    ids = [re.findall(r' id="([^"]+)"', svg) for svg in drawn]
    assert len(set().union(*ids)) == sum(map(len, ids))
    for svg, own in zip(drawn, ids, strict=True):
        assert set(re.findall(r'(?:href="|url\()#([^")]+)', svg)) == set(own)


def test_a_species_name_stays_text(drawn):
    assert "<script" not in drawn[0]
    assert "$x^$ <script>& 鸟" in ElementTree.fromstring(drawn[0]).itertext()


def test_nothing_to_draw_gives_no_figure():
    report = agreement_report(pl.DataFrame({"species": ["OVEN"], "agree": [1]}))
    curves = effort_curves(pl.DataFrame())

    assert figures.species_figure(report, {}) == figures.residual_figure(report) == ""
    assert figures.effects_figure(report) == figures.covariate_figure(report) == ""
    assert figures.share_found_figure(curves) == figures.time_to_find_figure(curves) == ""
