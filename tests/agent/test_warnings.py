"""A trial is ok only if each step did its work, and says what the steps complained of."""

import socket
import sys

from tests.agent.case import AgentCase, python, sh


class Failures(AgentCase):
    def test_work_that_outlives_the_command_fails_it(self):
        scripts = "sleep 9 & true", "sleep 0.2 & true", "setsid sleep 9 >/dev/null & true"
        for trial in self.trials(*map(sh, scripts)):
            self.assertEqual((trial["status"], trial["step"]), ("failed", "command"))
            self.assertRegex(trial["error"], "left .* running.*add `wait`")

    def test_brief_work_outweighs_a_briefer_command(self):
        before = "import agent.processes; agent.processes._MOMENT_S = 9"
        busy = "i=0; while [ $i -lt 60000 ]; do i=$((i + 1)); done & true"
        self.assertRegex(self.trial(sh(busy), before=before)["error"], "left sh running")

    def test_what_is_waited_for_or_killed_or_only_helps_python_is_no_work(self):
        pool = "import multiprocessing as m; m.get_context('spawn').Lock()"
        trials = self.trials(sh("sleep 0 & wait"), sh("sleep 9 & kill -9 $!"), python(pool))
        self.assertEqual([(each["status"], each["error"]) for each in trials], [("ok", None)] * 3)

    def test_a_daemon_of_setup_is_ended(self):
        trial = self.trial(sh("! kill -0 $(cat pid) 2>&-"), setup="sleep 99 & echo $! >pid")
        self.assertEqual((trial["status"], trial["warning"]), ("ok", None))

    def test_a_failure_names_its_step_line_and_part(self):
        trial = self.trial(["true"], prepare="true\nls /none | cat\ntrue")
        self.assertEqual((trial["step"], trial["exit_code"]), ("prepare", 2))
        self.assertRegex(trial["error"], r"status 2 at line 2, in `ls /none` .*\|\| true.*: ls: ")

    def test_one_trials_failure_is_not_the_nexts(self):
        once = sh('echo $(test -e "$OUT/ran") | cat; touch "$OUT/ran"')
        self.assertEqual([t["status"] for t in self.trials(once, repeats=2)], ["failed", "ok"])

    def test_no_part_of_a_secret_is_in_the_journal(self):
        secret = "it's-made-up-0123456789"
        env = {"machine": {"TOKEN": secret, "N": "1"}, "benchmarks": {"b": {}}}
        before = f"import json, os; os.environ['HARNESS_ENV'] = json.dumps({env!r})"
        cut = 'echo "$TOKEN" >&2; printf %01990d 1 >&2; exit 1'
        scripts = cut, 'set -x; test -z "$TOKEN"', 'echo "v=$TOKEN"; echo "error $TOKEN 1" >&2'
        tools = {"requires": [], "version": "echo $TOKEN", "files": []}
        keys = {"regex_metrics": {"v": "v=(.*)"}, "tools": tools, "is_traced": True}
        trials = self.trials(*map(sh, scripts), before=before, **keys)
        self.assertNotRegex(self.journals[0].read_text(), "made-up|456789")
        self.assertIn("error ${TOKEN} 1", trials[2]["warning"])


class Warnings(AgentCase):
    def test_what_prepare_starts_lives_through_the_check_with_no_warning(self):
        prepare = "setsid sh -c 'echo $$ >pid; sleep 0.1; echo late >&2; exec sleep 9' &\n"
        prepare += "until [ -s pid ]; do sleep 0.01; done"
        trial = self.trial(["sleep", "0.3"], prepare=prepare, check="kill -0 $(cat pid)")
        self.assertEqual((trial["status"], trial["warning"]), ("ok", None))

    def test_each_steps_complaint_is_kept_with_the_trial(self):
        scripts = {key: f"echo odd {key} >&2" for key in ("setup", "prepare", "check")}
        trial = self.trial(sh("echo limit adjusted >&2"), **scripts)
        setup, prepare, command, check = trial["warning"].split("\n")
        self.assertRegex(setup, "^setup: .*odd setup")
        self.assertRegex(prepare, "^prepare: .*odd prepare")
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

    def test_a_server_behind_a_script_has_time_to_stop(self):
        server = "trap 'sleep 0.3; echo clean >\"$OUT/log\"; exit' TERM; echo up; sleep 9 & wait"
        (self.path / "server").write_text(server)
        self.served('sh "$OUT/server"; true')
        self.assertEqual(self.noted(), ["clean"])

    def test_cpu_time_that_the_kernel_does_not_count_is_empty(self):
        code = (
            "import signal as s; s.signal(s.SIGCHLD, s.SIG_IGN); print('up', flush=True); s.pause()"
        )
        trial = self.served(f'exec {sys.executable} -c "{code}"')
        self.assertEqual((trial["status"], trial["service_cpu_s"]), ("ok", None))

    def test_another_programs_port_does_not_pass_for_the_service(self):
        with socket.socket() as other:
            other.bind(("127.0.0.1", 0))
            other.listen(99)
            port = other.getsockname()[1]
            code = f"import socket; socket.create_connection(('127.0.0.1', {port}))"
            (self.path / "probe").write_text(code)
            probe = f'{sys.executable} -S "$OUT/probe"'
            trial = self.served("sleep 9", timeout_s=2, ready_regex=None, ready_script=probe)
        self.assertEqual(trial["step"], "service")
        self.assertRegex(trial["error"], r"port \d+ is in use")
