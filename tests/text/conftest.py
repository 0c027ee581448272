import shutil
from pathlib import Path

import pytest

from text_pipeline import Judges, TextSettings, train
from text_pipeline._data.tiny import write_tiny_corpus

SHARED_DATA = Path(__file__).parents[3] / "shared" / "data"


@pytest.fixture(scope="session")
def corpus(tmp_path_factory):
    folder = tmp_path_factory.mktemp("corpus")
    write_tiny_corpus(folder)
    return folder


@pytest.fixture(scope="session")
def trained(corpus, tmp_path_factory):
    """The tiny preset, in full. Tests that change a run take `own_run`."""
    return train(corpus, tmp_path_factory.mktemp("run"), TextSettings.preset("tiny"), device="cpu")


@pytest.fixture
def own_run(trained, tmp_path):
    return shutil.copytree(trained.folder, tmp_path / "run")


@pytest.fixture(scope="session")
def offline(tmp_path_factory):
    return Judges(pretrained=False, cache=str(tmp_path_factory.mktemp("judges")))


@pytest.fixture(scope="session")
def real_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real corpora and published outputs in ../shared/data")
    return SHARED_DATA
