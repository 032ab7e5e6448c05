import numpy as np
import pandas as pd
import pytest

from harness.platform.source.flags import allowed
from harness.platform.source.gcc import find_gcc
from harness.platform.source.survey import survey
from harness.platform.source.units import gather
from tests.support.programs import require


@pytest.fixture(scope="session")
def gcc():
    require("g++")
    return find_gcc(require("gcc"))


@pytest.fixture
def write(tmp_path):
    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


@pytest.fixture
def read(write):
    """Survey the files as one program."""

    def read(files, gcc=None, cflags=()):
        folder = write(files)
        return survey([gather("program", [folder], allowed(cflags, folder))], gcc, jobs=1)

    return read


@pytest.fixture(scope="session")
def made_up():
    """Metrics and run times of programs whose `for_count` tells their fastest platform."""

    def made_up(programs=16, platforms=2, signal=True, seed=0):
        random = np.random.default_rng(seed)
        functions, times = [], []
        for number in range(programs):
            name, winner = f"p{number:02}", number % platforms
            for _ in range(6):
                row = {"if_count": random.integers(9), "nodes": random.integers(3, 30)}
                loops = 5 * winner * signal + random.integers(3)
                functions.append({"program": name, "for_count": loops, **row})
            times += [(name, "abc"[at], 1.0 if at == winner else 3.0) for at in range(platforms)]
        columns = ["program", "platform", "seconds"]
        return pd.DataFrame(functions), pd.DataFrame(times, columns=columns)

    return made_up
