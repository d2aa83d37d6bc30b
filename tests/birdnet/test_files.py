import socket
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from pamqa.birdnet.files import ModelFiles, download, find_model, read_labels
from pamqa.errors import Refusal

MODEL = b"\0\0\0\0TFL3 a stand-in"
LABELS = "\n".join(f"Genus species{number}_Bird {number}" for number in range(6522))
ANALYZER = [
    f"BirdNET_GLOBAL_6K_V2.4_{end}" for end in ("Model_FP32.tflite", "Labels.txt", "MData_Model_V2_FP16.tflite")
]
MAKERS = ["audio-model.tflite", "labels/en_us.txt", "meta-model.tflite"]


@pytest.fixture
def served(tmp_path):
    folder = tmp_path / "site/files"
    folder.mkdir(parents=True)
    with zipfile.ZipFile(folder / "BirdNET_v2.4_tflite.zip", "w") as archive:
        archive.writestr("audio-model.tflite", MODEL)
        archive.writestr("labels/en_us.txt", LABELS)
    with zipfile.ZipFile(folder / "BirdNET_v2.4_tflite_int8.zip", "w") as archive:
        archive.writestr("meta-model.tflite", MODEL)
    return folder


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def url(served):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served.parent)) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.mark.parametrize(("below", "names"), [("", MAKERS), ("unzipped", MAKERS), ("checkpoints/V2.4", ANALYZER)])
def test_both_layouts_are_found_and_what_is_missing_is_named(tmp_path, below, names):
    acoustic, labels, range_model = paths = [tmp_path / below / name for name in names]
    for path in paths:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    assert find_model(tmp_path) == ModelFiles(*paths)
    range_model.unlink()
    assert find_model(tmp_path) == ModelFiles(acoustic, labels, None)
    with pytest.raises(Refusal, match="has 0 labels"):
        read_labels(find_model(tmp_path))
    labels.unlink()
    with pytest.raises(Refusal, match="not its labels"):
        find_model(tmp_path)
    acoustic.unlink()
    with pytest.raises(Refusal, match=r"needs audio-model\.tflite"):
        find_model(tmp_path)


def test_a_download_gives_a_whole_model_and_reports_progress(url, tmp_path):
    folder = tmp_path / "Forêt 鸟"
    steps = []

    files = download(folder, base_url=url, progress=lambda done, total: steps.append(done / total))

    assert files == ModelFiles(*(folder / name for name in MAKERS))
    assert (files.acoustic.read_bytes(), read_labels(files)[-1]) == (MODEL, "Genus species6521_Bird 6521")
    assert len(list(folder.iterdir())) == 3
    assert steps[0] < steps[-1] == 1


@pytest.mark.parametrize(("content", "reason"), [(None, "error 404"), (b"<html>Sign in to the wifi", "damaged")])
def test_a_failed_download_leaves_nothing(served, url, tmp_path, content, reason):
    second = served / "BirdNET_v2.4_tflite_int8.zip"
    second.write_bytes(content) if content else second.unlink()
    with pytest.raises(Refusal, match=reason):
        download(tmp_path / "model", base_url=url)
    assert not list((tmp_path / "model").iterdir())


def test_being_offline_is_a_clear_refusal(tmp_path):
    with socket.socket() as not_listening:
        not_listening.bind(("127.0.0.1", 0))
        with pytest.raises(Refusal, match="no connection"):
            download(tmp_path, base_url=f"http://127.0.0.1:{not_listening.getsockname()[1]}")
