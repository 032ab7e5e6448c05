"""A trial that is ok says so if the intended work may not have happened."""

import subprocess
import unittest

from agent.scripts import reporting_failed_lines
from tests.agent.case import AgentCase, sh


def run(script):
    pipe = subprocess.PIPE
    done = subprocess.run(sh(script), stdout=pipe, stderr=pipe, universal_newlines=True)
    return done.returncode, done.stdout, done.stderr


class FailedLines(unittest.TestCase):
    def test_a_failed_line_is_named_and_the_script_goes_on(self):
        script = reporting_failed_lines("true\n\n# why\n(exit 4)\necho on")
        self.assertEqual(run(script), (0, "on\n", "line 4 failed with status 4\n"))

    def test_scripts_that_work_do_exactly_what_they_did(self):
        for script in [
            "cat <<E\nfalse\nb\nE\necho c",
            "echo 'a\nfalse\nb'\necho \"$(false\necho x)\"",
            "echo a \\\n b |\n tr a c\nfalse ||\n echo d",
            "if false\nthen echo a\nelse\nfalse\necho b\nfi\ncase x in\nx)\necho c\n;;\nesac",
            "f()\n{\nfalse\necho a\n}\nf",
            "(exit 3)\necho $?",
            "set -eu\n[ -f /none ] && echo a\n! true\necho b",
            "set -e\nfalse\necho never",
            "set -- a b\ntrue\necho $1 $#\nexit 5",
            "sleep 0 &\nwait $!\necho a",
        ]:
            self.assertEqual(run(reporting_failed_lines(script)), run(script), script)


class Warnings(AgentCase):
    def test_work_that_outlives_the_command(self):
        left, waited = self.trials(sh("sleep 9 & sleep 0.2"), sh("sleep 0 & wait"))
        self.assertIn("left sleep still running", left["warning"])
        self.assertEqual((left["status"], waited["warning"]), ("ok", None))

    def test_what_prepare_starts_lives_through_the_check_with_no_warning(self):
        prepare = "setsid sh -c 'echo $$ >pid; sleep 0.1; echo late >&2; exec sleep 9' &\n"
        prepare += "until [ -s pid ]; do sleep 0.01; done"
        trial = self.trial(["sleep", "0.3"], prepare=prepare, check="kill -0 $(cat pid)")
        self.assertEqual((trial["status"], trial["warning"]), ("ok", None))

    def test_each_steps_complaint_is_kept_with_the_trial(self):
        scripts = {"setup": "false\ntrue", "prepare": "no-such-x\ntrue", "check": "echo odd >&2"}
        trial = self.trial(sh("echo limit adjusted >&2"), **scripts)
        setup, prepare, command, check = trial["warning"].split("\n")
        self.assertRegex(setup, "^setup: .*line 1 failed with status 1")
        self.assertRegex(prepare, "^prepare: .*no-such-x.*not found")
        self.assertRegex(command, "^command: .*limit adjusted")
        self.assertRegex(check, "^check: .*odd")

    def test_expected_output_and_traces_are_no_complaint(self):
        said = sh("echo n=5 >&2")
        self.assertIsNone(self.trial(said, regex_metrics={"n": r"n=(\d)"})["warning"])
        self.assertIsNone(self.trial(said, ignore_stderr="^n=")["warning"])
        self.assertIsNone(self.trial(["true"], prepare="set -x; : secret")["warning"])

    def test_every_line_of_a_check_counts(self):
        self.assertEqual(self.trial(["true"], check="test -s none\ntrue")["step"], "check")

    def test_a_version_that_cannot_be_read(self):
        tools = {"requires": [], "version": "no-such-x --version", "files": []}
        self.assertIn("version: its program", self.trial(["true"], tools=tools)["warning"])

    def test_a_trial_that_is_cut_short_is_no_reason_to_give_up(self):
        trials = self.trials(["sleep", "9"], repeats=9, cut_after_s=0.02)
        self.assertEqual(
            [(t["status"], t["is_cut_short"]) for t in trials], [("timeout", True)] * 9
        )


class Services(AgentCase):
    def served(self, start, command=("true",), timeout_s=20, **keys):
        service = dict({"start": sh(start), "timeout_s": timeout_s, "ready_regex": "^up"}, **keys)
        return self.trial(list(command), service=service)

    def test_it_is_waited_for_and_stopped_politely(self):
        start = "trap 'echo term >\"$OUT/log\"; exit' TERM; "
        start += "sleep 0.1; touch on; echo up; sleep 9 & wait"
        trial = self.served(start, ["test", "-e", "on"])
        self.assertEqual((trial["status"], trial["warning"], self.noted()), ("ok", None, ["term"]))

    def test_its_stop_script_takes_the_place_of_term(self):
        start = "trap 'echo hup >\"$OUT/log\"; exit' HUP; echo up; sleep 9 & wait"
        self.served(start, stop="kill -HUP $HARNESS_SERVICE_PID")
        self.assertEqual(self.noted(), ["hup"])

    def test_its_cpu_time_and_memory_are_its_own(self):
        trial = self.served("dd if=/dev/zero of=/dev/null bs=50M count=4; echo up; exec sleep 9")
        self.assertAlmostEqual(trial["service_max_rss_bytes"], 54e6, delta=5e6)
        self.assertGreater(trial["service_cpu_s"], 3 * (trial["user_s"] + trial["system_s"]))

    def test_one_that_dies_or_is_never_ready_fails_the_trial_with_its_output(self):
        kill = sh("kill $(cat pid); sleep 0.2")
        for trial, words in [
            (self.served("echo bad key; exit 2"), "status 2 before it was ready: bad key"),
            (self.served("echo hm; sleep 9", timeout_s=0.5), "not ready after 0.5 s: hm"),
            (self.served("echo $$ >pid; echo up; exec sleep 9", kill), "during the trial: up"),
        ]:
            self.assertEqual((trial["status"], trial["step"]), ("failed", "service"))
            self.assertIn(words, trial["error"])
