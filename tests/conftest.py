import os
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data_dir():
    """Other people's measurements, which are not part of the project."""
    path = Path(os.environ.get("HARNESS_DATA", ROOT.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip(f"no published measurements in {path}; set HARNESS_DATA")
    return path
