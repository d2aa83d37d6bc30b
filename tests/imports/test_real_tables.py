"""The real tables. The figures were counted in the files themselves, with a plain CSV or JSON reader."""

import pytest
from django.db.models import Sum

from tests import build

# Path, tags, recordings, the sum of the starts, species, the commonest one's name and count.
TABLES = [
    ("tables/birdnet/analyzer_2.4.0", 36, 3, 1473.0, 15, "House Finch", 10),
    ("tables/birdnet/analyzer_2022-03", 33, 1, 1638.0, 8, "House Finch", 10),
    ("tables/birdnet/analyzer_2022-08", 25, 1, 1152.0, 8, "House Finch", 9),
    ("tables/birdnet/birdnet_2019", 38, 1, 1215.0, 17, "Northern Cardinal", 9),
    ("tables/birdnet/birdnet_pi", 342, 16, 635070.0, 18, "Passer domesticus", 230),
    ("tables/birdnet/combined_csv", 73, 1, 23457.0, 8, "Lesser Spotted Woodpecker", 38),
    ("tables/birdnet/combined_raven_2024", 510, 124, 14458.0, 33, "European Goldfinch", 178),
    ("tables/birdnet/r_2023", 171, 10, 26799.0, 13, "Sora", 87),
    ("tables/raven/powdermill", 1427, 8, 215550.989, 11, "Wood Thrush", 443),
    ("tables/raven/EmptyExample.Table.1.selections.txt", 0, 0, 0, 0, "", 0),
    ("tables/raven/LBH_1_selection_table_example.txt", 3, 1, 3.671, 1, "Unidentified signal", 3),
    ("tables/raven/LBH_3_selection_table_example.txt", 3, 1, 2.724, 1, "Unidentified signal", 3),
    ("tables/raven/LBH_multiple_selection_table_warbleR.txt", 11, 4, 12.606, 1, "Unidentified signal", 11),
    ("tables/raven/MSD-0003_20180427_2minstart00.Table.1.selections.txt", 10, 1, 92.927, 4, "Wood Thrush", 4),
    ("tables/audacity/spinetail.txt", 18, 1, 181.073, 2, "SP", 14),
    ("tables/audacity/100_marron1_May_24_2016_62101389.audacity.txt", 77, 1, 1455.797, 23, "SIL", 30),
    ("tables/songscope", 28, 1, 2722.072, 1, "Common Nighthawk", 28),
    ("tables/kaleidoscope", 47, 47, 0.0, 8, "Eastern Red Bat", 20),
    # One of its 445 rows is there twice.
    ("tables/expert_lists/annotations_OSFL.csv", 444, 55, 13122.22, 1, "Olive-sided Flycatcher", 444),
    ("tables/expert_lists/annotations_OVEN.csv", 1240, 313, 36161.34, 1, "Ovenbird", 1240),
    ("tables/expert_lists/annotations_SWTH.csv", 2064, 254, 58529.54, 1, "Swainson's Thrush", 2064),
    ("tables/expert_lists/annotations_community.csv", 5524, 623, 370140.0, 204, "White-throated Sparrow", 229),
    ("tables/aoef/example_annotation_project.json", 433, 10, 589.682, 10, "Rhynchonycteris naso", 74),
    ("tables/aoef/example_model_run.json", 86, 8, 119.55, 7, "Pteronotus mesoamericanus", 22),
    ("tables/aoef/example_dataset.json", 10, 10, 0, 10, "Common Vampire Bat", 1),
    ("tables/aoef/nips4b_plus_sample.json", 0, 10, 0, 0, "", 0),
    ("tables/batdetect2", 35, 2, 9.338, 3, "Pipistrellus pipistrellus", 13),
    ("labelled/boxes/hermit", 10, 1, 23.928, 1, "Unidentified signal", 10),
    ("labelled/boxes/monitor_survey", 7, 1, 78.095, 2, "Ovenbird", 4),
    ("labelled/boxes/screaming_piha", 180, 8, 6254.6, 1, "bird", 180),
    ("labelled/labels.csv", 201, 183, 135.518, 45, "Junco hyemalis", 10),
    ("validation/nps", 828, 449, 1636914.0, 6, "Pacific Wren", 185),
    ("validation/tseng/birdnet_full.csv", 853, 470, 24636.0, 1, "Northern Flicker", 853),
]


@pytest.mark.parametrize(("path", "tags", "recordings", "starts", "species", "commonest", "count"), TABLES)
def test_a_real_table_has_its_counts_times_and_species(
    reference, imported, project, path, tags, recordings, starts, species, commonest, count
):
    first, again = imported(reference / "data" / path), imported(reference / "data" / path)

    assert (first["added"], first["refused"], again["added"], again["new_recordings"]) == (tags, 0, 0, 0)
    assert (project.tags.count(), project.recordings.count(), project.species.count()) == (tags, recordings, species)
    assert project.tags.aggregate(sum=Sum("start_s", default=0))["sum"] == pytest.approx(starts, abs=0.01)
    assert (
        sum(
            commonest in (str(tag.species), tag.species.scientific_name)
            for tag in project.tags.select_related("species")
        )
        == count
    )


def test_every_result_type_of_one_birdnet_run_gives_the_same_detections(reference, imported, project):
    folder = reference / "data/tables/birdnet/analyzer_2.4.0"
    imported(folder / "BirdNET_CombinedTable.csv")
    others = [*folder.glob("site1/*"), folder / "BirdNET_Kaleidoscope.csv", folder / "BirdNET_SelectionTable.txt"]

    results = [imported(path) for path in others]

    assert (sum(r["added"] for r in results), sum(r["known"] for r in results)) == (0, 6 * 36)


def test_a_selection_table_over_several_files_lands_inside_their_audio(reference, imported, project):
    folder = reference / "data/tables/raven"
    build.register(project, folder / "audio")

    result = imported(folder / "LBH_multiple_selection_table_warbleR.txt", "--species", "Long-billed Hermit")

    tag = project.tags.filter(recording__name="Phae.long3.wav").earliest("start_s")
    assert (result["added"], result["views"], result["new_recordings"]) == (11, 11, 0)
    assert (tag.start_s, tag.end_s) == pytest.approx((0.1234, 0.2546), abs=0.001)
    assert (tag.species.scientific_name, tag.channel) == ("Phaethornis longirostris", 0)


def test_labels_of_wav_files_find_their_mp3s(reference, imported, project):
    folder = reference / "data/labelled/boxes/screaming_piha"
    build.register(project, folder)

    assert (imported(folder)["added"], project.recordings.count()) == (180, 8)


def test_a_stations_detections_keep_their_moment_and_place(reference, imported, project):
    imported(reference / "data/tables/birdnet/birdnet_pi", "--timezone", "Europe/Berlin")

    tag = project.tags.earliest("pk")
    assert (tag.recording.local_start.isoformat(), tag.start_s) == ("2022-02-07T08:00:00+01:00", 10 * 60 + 13)
    assert (tag.recording.site.latitude, str(tag.species)) == (47.8555, "Eurasian Blue Tit")


def test_a_wildtrax_download_brings_its_sites_and_names_what_it_left(reference, imported, project):
    result = imported(reference / "data/tables/wildtrax")

    assert (result["added"], result["skipped_files"]) == (377 + 639 + 5788 + 14_700, 1)
    assert project.sites.get(name="RETN-4-6").latitude == 54.756868
    assert "task list" in result["problems"][0]["reason"]


def test_checked_detections_import_as_tags_and_then_as_verdicts(reference, imported, project):
    path = reference / "data/validation/tseng/Northern_Flicker_finished.csv"
    imported(path)

    first, again = imported(path, kind="reviews"), imported(path, kind="reviews")

    # It was sampled with replacement, and one detection has two verdicts that differ.
    last = {(row["site"], row["recording"], row["start_s"]): row["observed"] for row in build.read_table(path)}
    assert (first["added"], first["known"], again["added"], project.tags.count()) == (130, 50, 0, len(last))
    assert project.tags.filter(status="confirmed").count() == list(last.values()).count("1")


@pytest.mark.parametrize(
    ("name", "code", "scientific_name"),
    [("hawkears_classes.csv", "ACFL", "Empidonax virescens"), ("IBP-AOS-LIST21.csv", "HITI", "Nothocercus bonapartei")],
)
def test_a_real_checklist_imports_once(reference, imported, project, name, code, scientific_name):
    first, again = (imported(reference / "data/taxonomy" / name, kind="checklist") for _ in range(2))

    assert (first["added"], first["refused"], again["added"]) == (project.species.count(), 0, 0)
    assert build.tags(project, [code])[0].species.scientific_name == scientific_name
