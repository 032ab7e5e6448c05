"""A script fails when a command in it fails, in each shell that may be `sh`."""

import os
import shlex
import shutil
import subprocess
import sys

from agent.scripts import strict
from tests.agent.case import FolderCase

SHELLS = [
    words for words in (["dash"], ["bash", "--posix"], ["busybox", "sh"]) if shutil.which(words[0])
] or [["sh"]]
PYTHON = shlex.quote(sys.executable)


class Scripts(FolderCase):
    def run_text(self, shell, text):
        pipe = subprocess.PIPE
        with open(self.path / "errors", "w") as errors:
            done = subprocess.run(
                [*shell, "-c", text], cwd=self.path, stdout=pipe, stderr=errors, timeout=60
            )
        return done.returncode, done.stdout.decode()

    def judged(self, shell, script, is_check=False):
        """The status, the place of the failure, and the output."""
        notes = self.path / os.urandom(4).hex()
        made = strict(script, str(notes), is_check)
        code, output = self.run_text(shell, made.text)
        status, spot = made.failure(notes.read_text() if notes.exists() else "", code)
        return status, spot and tuple(spot), output

    def test_a_failure_is_found_and_named(self):
        bad = "sh -c 'exit 3'"
        for script, line in [
            ("true\n\n# why\nBAD\necho never", 4),
            ("BAD; echo never", 1),
            ("true\nBAD", 2),
            ("BAD | cat", 1),
            ("echo a | BAD | cat >out\necho never", 1),
            ("true |\n BAD\necho never", 2),
            ("BAD | false", 1),
            ("true && BAD && true\necho never", 1),
            ("[ -d . ] && BAD && true\necho never", 1),
            ("BAD | cat && echo never\necho never", 1),
            ("for i in 1 2; do\n BAD\n echo never\ndone", 2),
            ("if true; then BAD | cat; echo never; fi", 1),
            ("case a in b) ;; (a|c) BAD;; esac; echo never", 1),
            ("f() {\n BAD\n echo never\n}\nf\necho never", 2),
            ("( BAD; echo never ) | cat", 1),
            ("echo a | while read x; do BAD; echo never; done", 1),
            ("x=$(BAD | cat)\necho never", 1),
            (': "a $(BAD) b"', 1),
            ("true & BAD & wait", 1),
            ("cat <<E | BAD | cat\na | b\nE\necho never", 1),
            ("BAD\necho status $?", 1),
            ("BAD\ntrap 'echo $?' EXIT", 1),
            ("BAD\necho never # $?", 1),
            ("f() {\n BAD\n echo never\n}\nf && echo never", 2),
            ("true && (BAD; echo never) && echo never\necho never", 1),
            (": `BAD`", 1),
            ("trap 'true' EXIT; cd /; BAD | cat", 1),
        ]:
            for shell in SHELLS:
                with self.subTest(script=script, shell=shell):
                    found = self.judged(shell, script.replace("BAD", bad))
                    self.assertEqual(found, (3, (line, bad), ""))

    def test_the_script_sees_a_pipelines_failure(self):
        for shell in SHELLS:
            found = self.judged(shell, "false | cat || echo seen\nfalse | cat || exit 7\ntrue")
            self.assertEqual(found, (7, (2, "exit 7"), "seen\n"))

    def test_the_last_line_is_not_blamed_when_the_shell_itself_gives_up(self):
        for script, spot in [
            (". ./absent\necho never", (1, ". ./absent")),
            ("set -u\necho $absent\necho never", None),
            ("echo ${absent:?}\necho never", None),
        ]:
            for shell in SHELLS:
                with self.subTest(script=script, shell=shell):
                    status, *rest = self.judged(shell, script)
                    self.assertEqual((bool(status), *rest), (True, spot, ""))

    def test_a_script_may_ask_for_pipefail(self):
        script = "set -euo pipefail\ncase $- in *u*) echo a;; esac\nfalse | cat\necho never"
        for shell in SHELLS:
            self.assertEqual(self.judged(shell, script), (1, (3, "false"), "a\n"))

    def test_a_crash_inside_a_pipeline(self):
        for shell in SHELLS:
            self.assertEqual(self.judged(shell, "sh -c 'kill -SEGV $$' | head -1")[0], 139)

    def test_scripts_that_work_do_exactly_what_they_did(self):
        for script in [
            "cat <<E\nfalse\nb\nE\necho c",
            "cat <<-'E' | tr a b; cat <<F\n\ta $(\n\tE\nc\nF\necho d",
            'echo \'a\nfalse | b\'\necho "$(echo ")" | cat) ${x:-\'} $((1 + (2 | 4)))"',
            "echo `echo a | cat`; true",
            "echo a \\\n b | # why\n tr a c\nfalse ||\n echo d",
            "if false | false\nthen echo a\nelif ! true; then :\nelse\necho b\nfi >&1",
            "case x in\nx)\necho c\n;;\ny) esac; echo $(case x in x) echo d;; esac)",
            "f()\n{\nfalse\necho a\n}\nf || true; if f; then echo b; fi",
            "(exit 3)\nstatus=$?\necho $status",
            "sh -c 'exit 3' | cat || true; false || true; { false; echo a; } || true",
            "set -eu\n[ -f /none ] && echo a\n! true\ngrep -q x /dev/null && echo b\necho c | cat",
            "set +e\nfalse\necho $(false) on",
            "set -- a b\ntrue | true\necho $1 $# a#b ${#1}\nexit 5",
            "sleep 9 & kill $!; wait $! || true\necho a",
            "yes | head -1; { yes; echo a >late; } | head -1; cat late; yes | cat | head -1",
            f"{PYTHON} -S -c 'while 1: print(1)' | head -1",
            'x=$(false; echo a) || true; [ -z "$(false)" ]; echo $x',
            "i=0; while [ $i -lt 2 ]; do i=$((i + 1)); [ $i = 1 ] && continue; echo $i; done",
            "echo 'false; echo a' >lib; . ./lib; echo done fi }",
            "for x in a b; do echo $x; done | sort -r 2>&1; >empty; IFS=1; echo a | cat",
            "for x in a b; do [ -e $x ] && echo $x; done | sort; echo c",
            "LC_ALL=C grep -q x /dev/null && echo a\necho b",
            "f() { (false) && echo a; }; f || echo b",
            f"{PYTHON} -S -c 'while 1: print(1)' | sed 1q",
            "",
        ]:
            for shell in SHELLS:
                with self.subTest(script=script, shell=shell):
                    status, _, output = self.judged(shell, script)
                    self.assertEqual((status, output), self.run_text(shell, script))

    def test_a_question_must_be_answered_with_yes_in_a_check(self):
        for line in "! true", "[ -e none ] && true":
            for shell in SHELLS:
                self.assertEqual(self.judged(shell, f"{line}\ntrue", True)[0], 1)

    def test_both_outputs_go_to_a_file_in_any_shell(self):
        script = "{ echo a; echo b >&2; }&>f; echo c &>>f\ncat f\nfalse &>/dev/null"
        for shell in SHELLS:
            self.assertEqual(self.judged(shell, script)[::2], (1, "a\nb\nc\n"))

    def test_any_job_that_wait_is_given_may_fail(self):
        script = "sh -c 'exit 3' & a=$!; true & b=$!\nwait $a $b"
        for shell in SHELLS:
            self.assertEqual(self.judged(shell, script)[:2], (3, (2, "wait $a $b")))

    def test_syntax_of_bash_alone_follows_the_same_rules(self):
        for line in [
            "a=(1 2); a+=(3); echo ${a[2]}",
            "echo a &>f; echo $(<f) `<f`",
            "for ((i = 0; i < 2; i++)); do ((i > 0)) && echo $i; done",
            "cat <(yes | head -1) |& cat",
            "time (echo a)",
            "false | true; echo ${PIPESTATUS[0]} ${PIPESTATUS[1]}",
        ]:
            for shell in (each for each in SHELLS if each[0] == "bash"):
                with self.subTest(line=line):
                    found = self.judged(shell, f"{line}\nyes | head -0\nfalse | cat\necho never")
                    self.assertEqual(found, (1, (3, "false"), self.run_text(shell, line)[1]))

    def test_one_command_is_left_as_it_is(self):
        self.assertEqual(strict("prog 'a | b' >out\n", "notes").text, "prog 'a | b' >out\n")
