"""Nothing that a trial starts outlives it or fills the machine."""

import os

from agent.output import KEPT_BYTES, Capture
from agent.processes import read_process
from tests.agent.case import AgentCase, sh

# Each stray notes its id, and the script goes on only when all three have.
STRAYS = """
note='echo $$ >>"$OUT/log"; exec sleep 100'
: >"$OUT/log"
sh -c "trap '' TERM; $note" &
setsid sh -c "$note" &
(env -i OUT="$OUT" PATH="$PATH" setsid sh -c "$note" &)
until [ $(wc -l <"$OUT/log") = 3 ]; do sleep 0.01; done
"""
NONE_IS_LEFT = sh('for pid in $(cat "$OUT/log"); do ! kill -0 $pid || exit; done')


class Strays(AgentCase):
    def assert_all_ended(self):
        processes = [read_process(int(pid)) for pid in self.noted()]
        self.assertEqual([not each or each.is_zombie for each in processes], [True] * 3)

    def test_a_timeout_ends_the_whole_tree_before_the_next_trial(self):
        hung, later = self.trials(sh(STRAYS + "trap '' TERM; wait"), NONE_IS_LEFT, timeout_s=2)
        self.assertEqual((hung["status"], later["status"]), ("timeout", "ok"))
        self.assertTrue(2 <= hung["time_s"] < 50)
        self.assertIn("timed out", hung["error"])
        self.assert_all_ended()

    def test_what_a_trial_leaves_is_ended_and_not_waited_for(self):
        good, later = self.trials(sh(STRAYS), NONE_IS_LEFT)
        self.assertEqual((good["status"], later["status"]), ("failed", "ok"))
        self.assertLess(good["time_s"], 50)
        self.assert_all_ended()

    def test_a_hung_prepare_times_out(self):
        trial = self.trial(["true"], prepare="sleep 100", timeout_s=0.1)
        self.assertEqual(trial["status"], "timeout")
        self.assertIn("prepare timed out", trial["error"])

    def test_a_trial_that_signals_its_own_group_spares_the_agent(self):
        trials = self.trials(sh("kill -USR1 0"), ["true"])
        self.assertEqual([each["status"] for each in trials], ["failed", "ok"])


class EndlessOutput(AgentCase):
    def test_it_fills_neither_the_agent_nor_the_journal(self):
        limit = "import resource; resource.setrlimit(resource.RLIMIT_DATA, (100 << 20,) * 2)"
        flood = sh(f"head -c {2 * KEPT_BYTES} /dev/zero; echo; echo n=5")
        trial = self.trial(flood, regex_metrics={"n": r"n=(\d)"}, before=limit)
        self.assertEqual(trial["metrics"], {"n": 5})
        trial = self.trial(sh("yes >&2"), timeout_s=0.2, before=limit)
        self.assertEqual(trial["status"], "timeout")
        self.assertLess(self.journals[0].stat().st_size, 10000)

    def test_only_its_end_stays_on_the_disk(self):
        capture = Capture(str(self.path))
        self.addCleanup(capture.close)
        for _ in range(KEPT_BYTES + (16 << 20) >> 20):
            os.write(capture.descriptor, b"x" * (1 << 20))
        capture.trim()
        os.write(capture.descriptor, b"end")
        self.assertLess(os.fstat(capture.descriptor).st_blocks * 512, KEPT_BYTES + (4 << 20))
        self.assertTrue(capture.tail().endswith("end"))
        self.assertEqual(os.listdir(str(self.path)), [])
