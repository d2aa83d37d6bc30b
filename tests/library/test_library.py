from django.core.files.uploadedfile import SimpleUploadedFile

from tests import build

EXAMPLES = "/api/v1/projects/birds/examples/?species=Junco+hyemalis"


def test_examples_are_starred_tags_then_reference_clips_then_confirmed_tags(project, verifier, tmp_path):
    sound = build.wav(tmp_path / build.RECORDING).read_bytes()
    build.register(project, tmp_path)
    starred, corrected, _ = build.tags(project, ["DEJU", "CHSP", "DEJU"])
    build.verdict(starred, "A")
    build.verdict(corrected, "A", "disagree", "DEJU")
    verifier.put(f"/api/v1/projects/birds/stars/{starred.pk}/")
    clips = [
        SimpleUploadedFile(name, content) for name, content in (("a.wav", sound), ("b.wav", sound), ("c.wav", b"x"))
    ]
    assert "c.wav:" in verifier.post("/p/birds/library/", {"species": "deju", "clips": clips}, follow=True).text

    examples = verifier.get(EXAMPLES).json()["Junco hyemalis"]
    assert [example["tag"] for example in examples] == [starred.pk, None, corrected.pk]
    assert verifier.get(f"{examples[1]['sound']['url']}audio/?start_s=0&end_s=1")["Content-Type"] == "audio/wav"
    assert (project.recordings.count(), project.reference_clips.count()) == (1, 1)


def test_a_tag_that_waits_for_a_second_verdict_is_no_example(project, verifier, tmp_path):
    build.wav(tmp_path / build.RECORDING)
    build.register(project, tmp_path)
    (tag,) = build.tags(project, ["DEJU"])
    build.queue(project, "calibration")
    build.verdict(tag, "A")
    assert verifier.get(EXAMPLES).json() == {"Junco hyemalis": []}


def test_a_transcriber_sees_their_own_corrected_tags(project, as_role):
    own, other, right = build.tags(project, [{"author": "transcriber"}, "OVEN", {"author": "transcriber"}])
    for tag in (own, other):
        build.verdict(tag, "A", "disagree", "COYE", comment="Listen for the rhythm")
    build.verdict(right, "A")
    page = as_role("transcriber").get("/p/birds/corrections/")
    assert list(page.context["page"]) == [own]
    assert "Listen for the rhythm" in page.text
