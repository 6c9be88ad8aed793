import threading

import pytest

from tests.napari_nullbus.review.readers import Reader, write_scans


@pytest.fixture(autouse=True)
def home(home, monkeypatch):
    """No test leaves a table half written."""
    monkeypatch.setenv("LOGNAME", "ana")
    yield home
    for thread in threading.enumerate():
        if thread.name == "nullbus-summary":
            thread.join()


@pytest.fixture
def scans(tmp_path):
    return write_scans(tmp_path / "scans")


@pytest.fixture
def new_reader(model):
    """Each is a window of its own, without the window."""
    readers = []

    def new_reader(path=None, load=lambda path, device: model):
        readers.append(Reader(load))
        if path:
            readers[-1].do(readers[-1].study.open, path)
        return readers[-1]

    yield new_reader
    for reader in readers:
        reader.kill()


@pytest.fixture
def ana(new_reader, scans):
    return new_reader(scans)
