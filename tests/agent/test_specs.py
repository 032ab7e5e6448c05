"""Each sample holds several files of /proc and /sys, written after the kernel's formats."""

import re
import unittest
from pathlib import Path

from agent.optional import load_psutil
from agent.specs import hardware, psutil_specs, read_linux_specs, read_specs
from tests.agent.case import AgentCase, FolderCase


class Samples(FolderCase):
    def known(self, name):
        text = (Path(__file__).parent / "samples" / f"{name}.txt").read_text()
        parts = re.split(r"==> (.*) <==\n", text)
        specs = read_linux_specs(self.write(dict(zip(parts[1::2], parts[2::2]))))
        return {key: value for key, value in specs.items() if value is not None}

    def test_64_bit_arm_with_two_kinds_of_core_and_no_model_name(self):
        expected = {
            "cpu_model": "ARM Cortex-A53 + ARM Cortex-A72",
            "cpus": 2,
            "physical_cores": 2,
            "cpu_mhz": 1600,
            "ram_bytes": 3884376 * 1024,
            "os": "Debian GNU/Linux 12 (bookworm)",
        }
        self.assertEqual(self.known("arm64"), expected)

    def test_32_bit_arm_without_sys(self):
        expected = {"cpu_model": "ARM Cortex-A7", "cpus": 1, "ram_bytes": 948304 * 1024}
        self.assertEqual(self.known("arm32"), expected)

    def test_32_bit_x86_with_hyper_threading(self):
        expected = {
            "cpu_model": "Intel(R) Pentium(R) 4 CPU 2.80GHz",
            "cpus": 2,
            "physical_cores": 1,
            "cpu_mhz": 2793,
            "ram_bytes": 1025000 * 1024,
            "l1d_bytes": 8192,
            "l2_bytes": 524288,
            "virtualisation": "none",
        }
        self.assertEqual(self.known("i686"), expected)

    def test_a_fact_that_cannot_be_read_is_empty(self):
        root = self.write({"proc/cpuinfo": "cpu MHz : unknown", "proc/meminfo": "MemTotal: ?"})
        self.assertEqual(set(read_linux_specs(root).values()), {None})


class ThisMachine(AgentCase):
    @unittest.skipUnless(load_psutil(), "pytest runs this one, on a Python that has psutil")
    def test_psutil_and_proc_agree(self):
        psutil = load_psutil()
        from_psutil, from_proc = psutil_specs(psutil), read_specs(str(self.path), None)
        for key in ("cpus", "physical_cores", "ram_bytes"):
            self.assertGreater(from_proc[key], 0)
            self.assertEqual(from_psutil[key], from_proc[key], key)
        # Without cpufreq both read the current clock, which may move between two readings.
        clock_mhz = from_proc["cpu_mhz"] or 0
        self.assertAlmostEqual(from_psutil["cpu_mhz"] or 0, clock_mhz, delta=clock_mhz / 4)
        self.assertEqual(hardware(read_specs(str(self.path), psutil)), hardware(from_proc))

    def test_the_journal_holds_the_specs_and_the_tools_version(self):
        self.trial(["true"], tools={"requires": [], "version": "echo tool 1.2", "files": []})
        specs = self.records[0]["specs"]
        self.assertEqual(specs["version"], "tool 1.2")
        for key in ("cpu_model", "arch", "cpus", "ram_bytes", "kernel", "os", "filesystem"):
            self.assertTrue(specs[key], key)
