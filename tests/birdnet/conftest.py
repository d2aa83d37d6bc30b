import pytest

from pamqa.birdnet.analysis import Analyser
from pamqa.birdnet.files import find_model


@pytest.fixture(scope="session")
def model_files(birdnet_folder):
    return find_model(birdnet_folder)


@pytest.fixture(scope="session")
def model_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache") / "Forêt 鸟"


@pytest.fixture(scope="session")
def analyser(model_files, model_cache):
    return Analyser(model_files, model_cache, threads=2)
