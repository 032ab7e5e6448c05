import os
import time

from tests.agent.case import AgentCase, python, sh

MB = 10**6
SPIN = "import os\nwhile os.times().user < 0.2: sum(range(10000))"
WITHOUT_CTYPES = "import sys; sys.modules['ctypes'] = None"


def holding(size):
    return ["dd", "if=/dev/zero", "of=/dev/null", f"bs={size}", "count=1"]


class Times(AgentCase):
    def test_waiting_computing_and_system_calls_are_told_apart(self):
        zeros = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=4000"]
        waiting, computing, calling = self.trials(["sleep", "0.3"], python(SPIN), zeros)
        self.assertGreaterEqual(waiting["time_s"], 0.3)
        self.assertLess(waiting["user_s"] + waiting["system_s"], 0.1)
        self.assertGreaterEqual(computing["user_s"], 0.19)
        self.assertGreater(computing["user_s"], computing["system_s"])
        self.assertGreater(calling["system_s"], calling["user_s"])

    def test_the_cpu_time_of_children_counts(self):
        trial = self.trial([*sh('"$@"; true'), "sh", *python(SPIN)])
        self.assertGreaterEqual(trial["user_s"], 0.19)

    def test_setup_and_prepare_are_not_timed(self):
        started = time.monotonic()
        trial = self.trial(["true"], setup="sleep 0.5", prepare="sleep 0.5")
        self.assertLess(trial["time_s"], time.monotonic() - started - 1)

    def test_the_start_is_in_utc(self):
        def now():
            return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime())

        earliest = now()
        trial = self.trial(["true"], before="import os, time; os.environ['TZ']='X-9'; time.tzset()")
        self.assertTrue(earliest <= trial["started_at"][:19] <= now())


class Memory(AgentCase):
    def test_the_peak_is_the_commands_own_and_not_the_agents(self):
        large, small = self.trials(holding(100 * MB), ["true"], before="held = b'x' * 150000000")
        self.assertAlmostEqual(large["max_rss_bytes"], 102 * MB, delta=5 * MB)
        self.assertLess(small["max_rss_bytes"], 5 * MB)

    def test_without_a_subreaper_a_peak_under_the_agents_is_unknown(self):
        held = f"{WITHOUT_CTYPES}\nimport resource\n"
        held += "print(resource.getrusage(0).ru_maxrss, file=open({!r}, 'w'))"
        (small,) = self.trials(["true"], before=held.format(str(self.path / "log")))
        self.assertEqual((small["status"], small["max_rss_bytes"]), ("ok", None))
        size = int(self.noted()[0]) * 1024 + 100 * MB
        large = self.trial(holding(size), before=WITHOUT_CTYPES)
        self.assertAlmostEqual(large["max_rss_bytes"], size, delta=8 * MB)


class Failures(AgentCase):
    def test_each_way_to_end_has_its_status(self):
        trials = self.trials(["true"], sh("exit 7"), sh("kill -SEGV $$"), ["no-such-program"])
        self.assertEqual([each["status"] for each in trials], ["ok", "failed", "failed", "failed"])
        self.assertEqual([each["exit_code"] for each in trials], [0, 7, -11, 127])
        self.assertIsNone(trials[0]["error"])
        self.assertIn("status 7", trials[1]["error"])
        self.assertIn("signal 11", trials[2]["error"])
        self.assertIn("no-such-program", trials[3]["error"])

    def test_the_end_of_the_error_output_is_kept(self):
        noisy = sh("echo not this; seq 100000 >&2; printf '\\377 the cause' >&2; exit 1")
        first, second = self.trials(noisy, sh("echo another >&2; exit 1"))
        self.assertTrue(first["error"].endswith("100000\n\ufffd the cause"))
        self.assertLessEqual(len(first["error"]), 2000)
        self.assertEqual(second["error"], "another")

    def test_a_failed_prepare_fails_the_trial_without_running_it(self):
        trial = self.trial(sh('touch "$OUT/ran"'), prepare="echo why; exit 3")
        self.assertEqual(trial["error"], "prepare exited with status 3: why")
        self.assertFalse((self.path / "ran").exists())

    def test_a_missing_program_skips_the_benchmark(self):
        tools = {"requires": ["sh", "no-such-program"], "version": None, "files": []}
        self.assertEqual(self.trials(["true"], tools=tools), [])
        self.assertEqual(self.state["skipped"], {"b": "skipped: it needs no-such-program"})


class Metrics(AgentCase):
    def test_a_regex_takes_the_last_match_in_stdout_else_in_stderr(self):
        trials = self.trials(
            sh("echo n=1; echo n=2; echo n=3 >&2"),
            sh("echo n=4.5e1 >&2"),
            sh("echo n=6; seq 600000"),
            sh("echo n=many"),
            ["true"],
            regex_metrics={"n": r"^n=(\S+)"},
        )
        self.assertEqual([each["metrics"].get("n") for each in trials], [2, 45, 6, None, None])
        self.assertIn("'many' is not a number", trials[3]["error"])
        self.assertIn("matches nothing", trials[4]["error"])

    def test_stdout_goes_to_its_file_and_is_still_searched(self):
        trial = self.trial(
            ["echo", "12345"],
            stdout="sub/out",
            file_metrics={"size": "sub/out"},
            regex_metrics={"n": r"(\d+)"},
        )
        self.assertEqual(trial["metrics"], {"size": 6, "n": 12345})

    def test_an_earlier_trials_file_does_not_pass_for_output(self):
        trials = self.trials(sh("echo a >out"), ["true"], file_metrics={"size": "out"})
        self.assertEqual([each["metrics"] for each in trials], [{"size": 2}, {}])


class Surroundings(AgentCase):
    def test_the_order_of_setup_warm_ups_and_trials(self):
        a, b, setup, prepare = (f'echo {word} >>"$OUT/log"' for word in "abSp")
        trials = self.trials(sh(a), sh(b), repeats=2, warmup=2, setup=setup, prepare=prepare)
        self.assertEqual("".join(self.noted()), "S" + "papapa" + "pbpbpb" + "pa" + "pb")
        self.assertEqual(len(trials), 4)

    def test_words_arrive_as_they_are_and_stdin_is_empty(self):
        self.trial([*sh('printf "<%s>" "$@" "$(cat)" >"$OUT/log"'), "sh", "a b", "", "$HOME;*"])
        self.assertEqual((self.path / "log").read_text(), "<a b><><$HOME;*><>")

    def test_a_trial_is_pinned(self):
        cpu = max(os.sched_getaffinity(0))
        self.trial(sh('grep Cpus_allowed_list /proc/self/status >"$OUT/log"'), cpus=[cpu])
        self.assertEqual(self.noted()[1], str(cpu))

    def test_a_cpu_that_is_not_there_is_an_error(self):
        self.assertEqual(self.trials(["true"], cpus=[min(os.sched_getaffinity(0)), 16000]), [])
        self.assertIn("cannot pin", self.state["error"])

    def test_hidden_factors_reach_the_trial_and_are_recorded(self):
        script = 'echo ${#HARNESS_PADDING} $(cat /proc/self/personality) >"$OUT/log"'
        trial = self.trial(sh(script), task={"environment_size": 123, "aslr": False})
        padding, personality = self.noted()
        self.assertEqual((int(padding), trial["environment_size"]), (123, 123))
        self.assertEqual(trial["aslr"], "off" if int(personality, 16) & 0x40000 else "on")
