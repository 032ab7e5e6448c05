import os

from agent import metrics
from agent.output import Capture
from tests.agent.case import AgentCase, FolderCase, sh


class Reading(FolderCase):
    def output(self, text):
        capture = Capture(str(self.path))
        self.addCleanup(capture.close)
        os.write(capture.descriptor, text.encode())
        return capture.descriptor

    def test_output_is_read_as_a_terminal_shows_it(self):
        for pattern, text, value in [
            (r"score:\D*(\d+)", "score: \033[1;32m4200\033[0m\n", 4200),
            (r"^rate (\d+)", "rate 10\rrate 20\r\033[Krate 30\r\n", 30),
            (r"^rate (\d+)", "rate 10\033[1G\033[Kdone\n", None),
            (r"(\S+ MB/s)", " /-a: 1 MB/s\r =-a: 25 MB/s\r 1#\n", 25e6),
            (r"^ 1#a: (\d+)", " =-a: 25\r 1#\n", 25),
            (r"(\d+)$", "waiting for 30\rn=5\n", 5),
            (r"(\d+)", "at 1000\rdone\n", None),
            (r"(\d+)", "waiting for 30\rdone\033[K\n", None),
            (r"^size ([\d.]+)$", "size 7.5\r\n", 7.5),
            (r"n=(\d+)", "n=11\b\b99\n", 99),
            (r"v: (\d+)", "v: 10\033[2D99\n", 99),
            (r"(\d+)", "\033(B8\033]0;title 77\007\n", 8),
            (r"\x1b\[32m(\d+)", "\033[32m6\033[0m", 6),
            (r"n=([^\r\n]+)", "n=\033[1m5\r\n", 5),
        ]:
            self.assertEqual(metrics.by_regex(pattern, [self.output(text)]).value, value, text)

    def test_a_part_of_a_number_is_refused(self):
        for pattern, text, problem in [
            (r"rps (\d+)", "rps 12,345\n", "only 12 of 12,345"),
            (r"(\d+) ms", "took 1'234 ms\n", "only 234 of 1'234"),
            (r"(\d+) ms", "took 7.25 ms\n", "only 25 of 7.25"),
            (r"t=([\d.]+)", "t=1.5e-05\n", "only 1.5 of 1.5e-05"),
            (r"(\d+) dB", "gain -3 dB\n", "only 3 of -3"),
            (r".*(\d+) fps", "at 250 fps\n", "only 0 of 250"),
            (r"v: ([\d.]+)", "v: 1:02.5\n", "only 1 of 1:02.5"),
            (r"v: ([\d.]+)", "v: 12.5k\n", "only 12.5 of 12.5k"),
            (r"run-(\d+)", "run-3, and 4. Done\n", ""),
            (r"(\d+)\.\d+ s", "12.5 s\n", ""),
        ]:
            found = metrics.by_regex(pattern, [self.output(text)]).problem
            self.assertEqual(found.partition(";")[0], problem and "its regex took " + problem)

    def test_a_unit_in_the_group_gives_seconds_bytes_or_a_plain_number(self):
        times = {
            "850us": 0.00085,
            "1.8 ms": 0.0018,
            "3\u00b5s": 3e-6,
            "0m1.5s": 1.5,
            "1:02.5": 62.5,
        }
        sizes = {"3MiB": 3 << 20, "2 kB/s": 2000, "8 Mbit/s": 1e6}
        plain = {"41.5k": 41500, "12,345": 12345, "1,234.5": 1234.5, "-1e-3": -0.001, "5%": 5}
        plain["1.5 GFLOP/s"] = 1.5e9
        doubtful = dict.fromkeys(["1,5", "0,345", "3m", "3Mb", "7 apples", "nan", "1e999"])
        for text, value in {**times, **sizes, **plain, **doubtful}.items():
            self.assertEqual(metrics.by_regex("v (.*)", [self.output("v " + text)]).value, value)

    def test_a_unit_outside_the_group_is_noted(self):
        scaled = [(f"9 {unit}", unit) for unit in ("k", "GFLOPS", "Mb")]
        for text, unit in [("9us", "us"), ("9  MiB/s", "MiB/s"), ("9 of 10", ""), *scaled]:
            reading = metrics.by_regex(r"^(\d+)", [self.output(text)])
            self.assertEqual((reading.value, reading.unit), (9, unit))

    def test_json_is_found_among_other_output(self):
        text = 'start\n{"a": {"b": 1}}\n[info] x\n'
        text += '{\n "a": {"b": 2, "99.9": [7, "8.5"], "t": true}\n}\n{"z": 0}\n'
        paths = ["a.b", "a.99.9.1", "a.99.9.-2", "z", "a.t", "a", "none"]
        values = [metrics.by_json(path, self.output(text)).value for path in paths]
        self.assertEqual(values, [2, 8.5, 7, 0, None, None, None])

    def test_a_part_of_a_cut_document_does_not_pass_for_it(self):
        self.assertIsNone(metrics.by_json("n", self.output('{"runs": [\n  {"n": 1},\n  {"n')).value)


class InATrial(AgentCase):
    def test_it_fails_without_a_required_metric_or_with_a_part_of_a_number(self):
        keys = {"regex_metrics": {"a": r"a=(\d+)", "b": r"b=(\d+)"}, "required_metrics": ["a"]}
        trials = self.trials(*(["echo", text] for text in ("a=1", "b=1", "a=1 b=1.5")), **keys)
        self.assertEqual([each["step"] for each in trials], [None, "metrics", "metrics"])

    def test_a_regex_ends_at_the_timeout_and_the_others_are_still_read(self):
        for zeros, pattern in (300000, "(.*) fps"), (60, "^(0+)+x"):
            command = sh(f"printf %0{zeros}d 0; echo; echo n=1")
            trial = self.trial(command, regex_metrics={"a": pattern, "n": r"n=(\d)"}, timeout_s=2)
            self.assertEqual((trial["status"], trial["metrics"]), ("ok", {"n": 1}))
            self.assertIn("outlasted 'timeout'", trial["error"])
