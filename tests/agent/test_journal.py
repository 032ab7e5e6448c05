from agent import journal
from tests.agent.case import AgentCase, sh


class CutJournal(AgentCase):
    def test_only_the_trial_of_the_cut_line_runs_again(self):
        self.trials(*(sh(f'echo {name} >>"$OUT/log"') for name in "abc"))
        self.journals[0].write_bytes(self.journals[0].read_bytes()[:-20])
        self.assertEqual([each["task"] for each in self.run_agent()], [0, 1, 2])
        self.assertEqual(self.noted(), ["a", "b", "c", "c"])

    def test_a_reader_gets_each_whole_line_once_wherever_the_writer_is(self):
        whole, path = b'{"kind":"a"}\n{"kind":"b"}\n', self.path / "journal"
        for cut in range(len(whole) + 1):
            text, position = "", 0
            for content in (whole[:cut], whole, whole):
                path.write_bytes(content)
                more, position = journal.read_lines(str(path), position, 1)
                text += more
            self.assertEqual([each["kind"] for each in journal.parse(text)], ["a", "b"])

    def test_no_changed_byte_gives_another_record(self):
        self.trials(["true"])
        line = self.journals[0].read_text().splitlines()[1]
        (whole,) = journal.records(line + "\n")
        for at in range(len(line)):
            found = journal.records(
                line[:at] + ("7" if line[at] != "7" else "3") + line[at + 1 :] + "\n"
            )
            self.assertIn(list(found), ([], [whole]), line[:at])

    def test_garbled_lines_are_passed_over(self):
        text = '\0\0\0\n{"kind":\n12\n{"kind":"a"}\n{"kind":"cut"}'
        self.assertEqual(list(journal.parse(text)), [{"kind": "a"}])
