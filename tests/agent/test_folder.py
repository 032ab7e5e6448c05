"""Each trial starts from the folder as its build and its warm-ups left it."""

import json
from pathlib import Path

from tests.agent.case import AgentCase, sh

LOG = '>>"$OUT/log"'
NO_COPIES = "import agent.manifest; agent.manifest._can_be_copied = lambda *_: False"


class Reset(AgentCase):
    before = ""

    def seen(self, *scripts, before="", **keys):
        """What the scripts print, in order."""
        commands = [sh(f"{{ {script}; }} {LOG}") for script in scripts]
        self.done = self.trials(*commands, before=f"{self.before}\n{before}", **keys)
        self.assertEqual({(t["status"], t["warning"]) for t in self.done}, {("ok", None)})
        return self.noted()

    def test_what_setup_made_is_put_back(self):
        script = "cat d/a link b; rm -r d link; echo more >>b"
        setup = "mkdir d; echo a >d/a; ln -s d/a link; echo old >b"
        seen = self.seen(script, repeats=2, setup=setup, prepare="echo new >b")
        self.assertEqual(seen, ["a", "a", "new"] * 2)

    def test_changes_that_keep_a_files_size_and_time_or_go_through_a_link(self):
        setup = "mkdir d; echo 1 >a; echo 2 >b; touch -r a b; echo 3 >c; echo 4 >d/e"
        script = "cat a c d/e; mv a t; mv b a; mv t b; ln c l; echo 5 >l; rm l; mv d f; mkdir d"
        self.assertEqual(self.seen(script, repeats=3, setup=setup), ["1", "3", "4"] * 3)

    def test_new_files_go_at_any_depth(self):
        script = "find . -type f | wc -l; mkdir d/e/__pycache__; touch x d/e/y d/e/__pycache__/z"
        self.assertEqual(self.seen(script, repeats=3, setup="mkdir -p d/e"), ["0"] * 3)

    def test_a_folder_gets_its_mode_back(self):
        seen = self.seen("stat -c %a d; chmod 500 d", repeats=2, setup="mkdir -m 750 d")
        self.assertEqual(seen, ["750"] * 2)

    def test_only_what_keep_names_lasts(self):
        script = "mkdir -p n; for f in c/a n/b.idx n/c; do echo >>$f; wc -l <$f; done"
        seen = self.seen(script, repeats=2, setup="mkdir c; echo >c/a", keep=["c", "*.idx"])
        self.assertEqual(seen, ["2", "1", "1", "3", "2", "1"])

    def test_a_file_that_is_only_weighed_stays(self):
        self.write({"data/a": "outside"})
        setup = 'ln -s "$OUT/data" data; mkdir c d; echo kept >c/a; echo made >d/a; ln -s d e'
        sizes = {name: f"{name}/a" for name in ("data", "c", "e")}
        seen = self.seen("cat c/a e/a data/a", setup=setup, keep=["c"], file_metrics=sizes)
        self.assertEqual(seen, ["kept", "made", "outside"])

    def test_a_named_pipe_from_setup_is_there_for_each_trial(self):
        seen = self.seen("stat -c %F p; rm p", repeats=2, setup="mkfifo p")
        self.assertEqual(seen, ["fifo"] * 2)

    def test_each_configuration_finds_what_its_own_warm_ups_left(self):
        scripts = [f"mkdir -p c; printf {each} >>c/log; cat c/log; echo" for each in "ab"]
        seen = self.seen(*scripts, warmup=2, repeats=2)
        self.assertEqual(seen, ["a", "aa", "aaa", "b", "bb", "bbb", "aaa", "bbb"])

    def test_a_warm_up_that_uses_its_input_up_leaves_nothing(self):
        seen = self.seen("ls; mv data data.z", warmup=2, repeats=2, setup="echo >data")
        self.assertEqual(seen, ["data"] * 4)

    def test_a_warm_ups_output_is_not_the_trials(self):
        once = sh('[ -e "$OUT/ran" ] || echo a >out; touch "$OUT/ran"')
        trial = self.trial(once, warmup=1, file_metrics={"size": "out"}, before=self.before)
        self.assertEqual(trial["metrics"], {})

    def test_no_trial_runs_on_an_input_that_has_no_copy(self):
        seen = self.seen("cat data; : >data", repeats=3, setup="echo a >data", before=NO_COPIES)
        self.assertEqual((seen, len(self.done)), (["a"], 1))
        self.assertRegex(self.state["skipped"]["b"], "data was changed.*'scratch:'")

    def builds(self, command, setup, script, before=""):
        builds = [{"key": key, "env": {"V": key}, "script": script} for key in "ab"]
        self.plan(sh(command), sh(command), repeats=2, setup=setup, builds=builds)
        plan = json.loads(Path(self.folder.plan).read_text())
        for index, configuration in enumerate(plan["benchmarks"][0]["configurations"]):
            configuration["build"] = index
        Path(self.folder.plan).write_text(json.dumps(plan))
        self.run_agent(f"{self.before}\n{before}")
        return self.noted()

    def test_a_path_that_setup_noted_leads_each_build_to_its_own_files(self):
        steps = f'cat "$(cat home)/made" {LOG}', "pwd -P >home", 'echo $V >"$(cat home)/made"'
        self.assertEqual(self.builds(*steps), ["a", "b"] * 2)
        self.assertEqual(self.builds(*steps), ["a", "b"] * 4)

    def test_a_large_file_with_no_copy_reaches_every_build(self):
        steps = f"wc -c <big {LOG}", "head -c 2000000 /dev/zero >big", "test -s big"
        self.assertEqual(self.builds(*steps, before=NO_COPIES), ["2000000"] * 4)


class ResetOfManyFiles(Reset):
    """There the kernel says what was touched."""

    before = "import agent.watch; agent.watch._LEAST_NAMES = 0"
