import pytest

from harness.importing.importer import import_file
from harness.importing.request import ImportRequest


@pytest.fixture
def store(tmp_path):
    return tmp_path / "lab.db"


@pytest.fixture
def take(tmp_path, store):
    """Import text as a file, and return the outcome for its first benchmark."""

    def take(text, name="data.csv", into=store, benchmark="zip", **keys):
        path = tmp_path / name
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return import_file(ImportRequest(path, benchmark, **keys), into)[0]

    return take
