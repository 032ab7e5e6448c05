import json

import pytest

from harness import load
from harness.importing.importer import import_files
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
        return import_files([path], ImportRequest(benchmark, **keys), into)[0]

    return take


@pytest.fixture
def read(take, store):
    """Import a document under a name that says nothing, and give some columns and the warnings."""

    def read(document, *columns, machine="m", **keys):
        text = document if isinstance(document, str) else json.dumps(document)
        outcome = take(text, "results.out", machine=machine, **keys)
        trials = load(store).trials[list(columns)]
        return trials.astype(object).where(trials.notna(), None).values.tolist(), outcome.warnings

    return read
