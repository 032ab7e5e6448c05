import subprocess
import time
import warnings

from agent.disturbance import Counters, Monitor, reasons
from agent.processes import read_process
from agent.settings import read_settings
from tests.agent.case import AgentCase, FolderCase, sh

START = Counters(0, 0, 4, 0, 0, 0, 0, 0, 0)
ALONE = START._replace(clock_s=1, busy_s=1, not_ours_s=3, own_s=1)
CPU = "sys/devices/system/cpu/"


class Reasons(FolderCase):
    def test_each_kind_is_named(self):
        for changes, expected in [
            ({}, []),
            ({"busy_s": 4, "not_ours_s": 0, "own_s": 4}, []),
            ({"busy_s": 1.05, "not_ours_s": 2.95}, []),
            ({"busy_s": 2}, []),
            ({"busy_s": 2, "not_ours_s": 2}, ["load"]),
            ({"steal_s": 0.5}, ["steal"]),
            ({"swapped_pages": 1000}, ["swap"]),
            ({"throttles": 1}, ["throttling"]),
            ({"asleep_s": 60}, ["suspend"]),
        ]:
            self.assertEqual(reasons(START, ALONE._replace(**changes)), expected, changes)

    def test_the_kernels_files_are_read(self):
        def counters(steal, pages, throttles):
            return {
                "proc/stat": f"cpu  5 0 5 900 0 0 0 {steal} 0 0\ncpu0 5 0 5 900 0 0 0 0 0 0\n",
                "proc/vmstat": f"pgpgin 1\npswpin 0\npswpout {pages}\n",
                CPU + "cpu0/thermal_throttle/core_throttle_count": f"{throttles}\n",
            }

        warnings.simplefilter("ignore", ResourceWarning)  # Its files last as long as the agent.
        monitor = Monitor(None, root=self.write(counters(7, 9000, 3)))
        monitor.begin()
        self.assertEqual(monitor.end(), [])
        monitor.begin()
        self.write(counters(90000, 19000, 4))
        time.sleep(0.01)
        self.assertEqual(monitor.end(), ["steal", "swap", "throttling"])

    def test_a_quota_is_seen_on_a_parent_group_and_under_either_version(self):
        warnings.simplefilter("ignore", ResourceWarning)
        for groups, folder in [
            ("0::/user.slice/session-1.scope", "user.slice"),
            ("4:cpu,cpuacct:/jobs/7\n0::/init.scope", "cpu,cpuacct/jobs"),
            ("3:cpuset:/\n2:cpu:/docker/unseen", "cpu"),
        ]:
            path = f"sys/fs/cgroup/{folder}/cpu.stat"
            files = {"proc/stat": "cpu  0 0 0 9 0 0 0 0 0\n", "proc/self/cgroup": groups}
            monitor = Monitor(None, root=self.write({**files, path: "a 1\nnr_throttled 2\n"}))
            monitor.begin()
            self.write({path: "a 1\nnr_throttled 3\n"})
            self.assertEqual(monitor.end(), ["throttling"], groups)

    def test_the_work_of_a_process_that_still_runs_is_its_own(self):
        warnings.simplefilter("ignore", ResourceWarning)
        monitor = Monitor(None, root=self.write({"proc/stat": "cpu  0 0 0 9 0 0 0 0 0\ncpu0\n"}))
        server = subprocess.Popen(sh("while :; do :; done"))
        self.addCleanup(server.wait)
        self.addCleanup(server.kill)
        monitor.begin()
        until = read_process(server.pid).cpu_ticks + 20
        while read_process(server.pid).cpu_ticks < until:
            time.sleep(0.01)
        monitor.end()
        self.assertGreaterEqual(monitor._history[-1].own_s - monitor._history[0].own_s, 0.19)

    def test_a_machine_that_does_not_tell_is_not_called_quiet(self):
        monitor = Monitor(None, root=self.write({}))
        monitor.begin()
        self.assertIsNone(monitor.end())

    def test_noisy_settings_are_found(self):
        quiet = {
            CPU + "cpu0/cpufreq/scaling_governor": "performance",
            CPU + "intel_pstate/no_turbo": "1",
            "sys/class/power_supply/mouse/status": "Discharging",
            "sys/class/power_supply/mouse/scope": "Device",
            "etc/systemd/logind.conf": "#KillUserProcesses=yes",
        }
        self.assertEqual(read_settings(self.write(quiet)), {})
        noisy = {
            CPU + "cpu1/cpufreq/scaling_governor": "powersave",
            CPU + "intel_pstate/no_turbo": "0",
            "sys/class/power_supply/BAT0/status": "Discharging",
            "etc/systemd/logind.conf.d/site.conf": "KillUserProcesses=yes",
        }
        found = read_settings(self.write(noisy))
        self.assertEqual(sorted(found), ["battery", "governor", "logout", "turbo"])
        self.assertEqual(found["governor"], "powersave")


class RealLoad(AgentCase):
    def test_a_trial_beside_a_hog_is_marked(self):
        hog = subprocess.Popen(sh("while :; do :; done"))
        self.addCleanup(hog.wait)
        self.addCleanup(hog.kill)
        self.assertIn("load", self.trial(["sleep", "0.5"])["disturbance"])
