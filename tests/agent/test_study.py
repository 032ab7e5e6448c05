"""The runs behind `--why`, and the formats that their profilers print."""

import os
import shutil
import sys
import unittest
from unittest import mock

from agent import perf
from agent.study import read_folded
from tests.agent.case import AgentCase, FolderCase, python, sh

SCRIPT = """\
my prog;1  7 U   10.500000:
\t            1170 std::map<int (*)(int)>::at (/work/my prog (deleted))
\t        deadbeef [unknown] ([unknown])
\t            1200 main (/work/my prog)

python3     1 U   10.600000:
\t            1170 agent (/usr/bin/python3)

prog  8 U   11.500000:
\t            1170 between (/work/prog)

prog  8 U   12.500000:
\t            1170 [unknown] (/usr/lib/libz.so.1)

prog  8 K   12.600000:

"""
BUSY = "import time\nwhile time.process_time() < 0.05: pass"


class Formats(FolderCase):
    def test_samples_fall_to_the_run_of_their_time(self):
        found = perf.fold(SCRIPT.splitlines(True), [(10, 11), (12, 13)], 1)
        self.assertEqual(found[0].stacks, {"my prog:1;main;std::map<int (*)(int)>::at": 1})
        self.assertEqual(found[1].stacks, {"prog;[libz.so.1]": 1, "prog;[unknown]": 1})
        self.assertEqual([each.in_kernel for each in found], [0, 1])

    def test_counters_that_the_machine_lacks_are_left_out(self):
        text = (
            "# started on Monday\n\n12,,cpu_core/cycles/u,1,100.00,,\n"
            "30,,cpu_atom/cycles/u,1,100.00,,\n5,,branch-misses:u,1,100.00,,\n"
            "<not supported>,,cache-misses:u,0,100.00,,\n"
        )
        self.assertEqual(perf.read_counts(text), {"cycles": 42, "branch_misses": 5})

    def test_other_output_is_no_stack(self):
        text = "py-spy> Samples: 100 Errors: 0\na;b total 7\nmain (a.py:1);f 3\nmain (a.py:1) 2\n"
        found = read_folded(text, usual="a;b total 9")
        self.assertEqual(found, {"main (a.py:1);f": 3, "main (a.py:1)": 2})

    @unittest.skipUnless(shutil.which("perf"), "perf is not installed")
    def test_perf_counts_for_a_process_that_runs_already(self):
        counts, tool = {}, perf.Perf(str(self.path), dict(os.environ))
        with mock.patch.object(perf, "COUNTERS", ["page-faults"]):  # noqa: SIM117
            with tool.counting([os.getpid()], counts):
                self.assertTrue(b"x" * (64 << 20))
        self.assertGreater(counts["page_faults"], 20)


class Runs(AgentCase):
    def study(self, *commands, **keys):
        self.assertEqual(self.trials(*commands, study={"id": "s", "seconds": 0.01}, **keys), [])
        return self.records[-1]

    def test_a_childs_work_and_output_count(self):
        child = f"{sys.executable} -S -c '{BUSY}'; head -c 100000 /dev/zero >out"
        found = self.study(sh("true"), sh(child))
        (idle,), (busy,) = (side.runs for side in found["sides"])
        self.assertGreater(busy["user_s"] + busy["system_s"], 0.045)
        self.assertGreater(busy["watched_s"], 0.02)
        self.assertAlmostEqual(busy["written_bytes"] - idle["written_bytes"], 100000, delta=2000)

    @unittest.skipUnless(shutil.which("perf"), "perf is not installed")
    def test_samples_add_up_to_the_commands_time_alone(self):
        found = self.study(python(BUSY), prepare=f"{sys.executable} -S -c '{BUSY}'")
        (profile,) = found["sides"][0].profiles
        self.assertTrue(0 < sum(profile.values()) * found["period_s"] < 0.09)

    def test_a_forbidden_perf_leaves_the_resources(self):
        self.write({"bin/perf": "#!/bin/sh\necho 'perf_event_paranoid setting is 3' >&2; exit 1"})
        (self.path / "bin/perf").chmod(0o755)
        path = f"{self.path}/bin:/usr/bin:/bin"
        found = self.study(sh("true"), before=f"import os; os.environ['PATH'] = {path!r}")
        self.assertEqual(found["problem"], "perf_forbidden")
        self.assertTrue(found["sides"][0].runs and not found["sides"][0].profiles)

    def test_a_run_that_fails_ends_it(self):
        found = self.study(sh("true"), sh("echo broken >&2; exit 3"))
        self.assertEqual(found["problem"], "failed")
        self.assertIn("broken", found["detail"])
