import pytest

from tests.support.inline import InlineLab
from tests.support.slurm import Cluster


@pytest.fixture(scope="session")
def booted(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("slurm")) as made:
        yield made


@pytest.fixture
def cluster(booted, monkeypatch):
    """The test runs in the cluster's network, and leaves the queue empty."""
    monkeypatch.setenv("SLURM_CONF", booted.env["SLURM_CONF"])
    with booted.entered():
        yield booted
        booted.empty()


class SlurmLab(InlineLab):
    """Its machine is `a`."""

    def plan(self, benchmarks, slurm=None, repeats=1, **keys):
        self.write(benchmarks, [self.machine("a", slurm=slurm or {}, **keys)], repeats=repeats)

    def gated(self, at, levels=4):
        """A benchmark whose execution number `at`, or each of "2|4", hangs until `open_gate`."""
        hang = f'until [ -e "{self.folder}/gate" ]; do sleep 0.1; done'
        return self.logged(f'case $(wc -l < "{self.log}") in {at}) {hang};; esac', levels)

    def open_gate(self):
        (self.folder / "gate").touch()

    def levels_run(self):
        return [int(line.split()[-1]) for line in self.executions()]

    def assert_only_cut_trials_ran_again(self, *cut):
        """`cut` has the numbers of the executions that were cut off."""
        ran = self.levels_run()
        assert sorted(ran) == sorted([1, 2, 3, 4, *(ran[number - 1] for number in cut)])
        stored = sorted((int(row["n"]), row["status"]) for row in self.rows("-b", "work"))
        assert stored == [(level, "ok") for level in (1, 2, 3, 4)]


@pytest.fixture
def lab(cluster, tmp_path):
    with SlurmLab(tmp_path) as made:
        yield made
