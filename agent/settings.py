"""Settings of a machine that add noise or endanger detached work. They are only ever read."""

import glob
import os
import re
from typing import Dict

from agent.layout import read_text


def read_settings(root: str = "/") -> Dict[str, str]:
    """Each finding by its kind, with a detail."""
    cpu = root + "sys/devices/system/cpu/"
    found = {}
    governors = {read_text(path) for path in glob.glob(cpu + "cpu*/cpufreq/scaling_governor")}
    if governors - {"performance", ""}:
        found["governor"] = ", ".join(sorted(governors - {"performance", ""}))
    if read_text(cpu + "intel_pstate/no_turbo") == "0":
        found["turbo"] = "1 to /sys/devices/system/cpu/intel_pstate/no_turbo"
    elif read_text(cpu + "cpufreq/boost") == "1":
        found["turbo"] = "0 to /sys/devices/system/cpu/cpufreq/boost"
    for supply in glob.glob(root + "sys/class/power_supply/*/"):
        # The battery of a mouse has the scope "Device".
        if (
            read_text(supply + "status") == "Discharging"
            and read_text(supply + "scope") != "Device"
        ):
            found["battery"] = ""
    counts = [read_text(p) for p in glob.glob(cpu + "cpu*/thermal_throttle/*_throttle_count")]
    if any(count not in ("", "0") for count in counts):
        found["throttled_before"] = ""
    if _kills_at_logout(root):
        found["logout"] = ""
    return found


def _kills_at_logout(root: str) -> bool:
    config = root + "etc/systemd/logind.conf"
    text = "\n".join(map(read_text, [config, *sorted(glob.glob(config + ".d/*.conf"))]))
    values = re.findall(r"^\s*KillUserProcesses\s*=\s*(\w+)", text, re.M)
    lingers = os.path.exists(root + "var/lib/systemd/linger/" + os.environ.get("USER", "?"))
    return bool(values) and values[-1].lower() in ("yes", "true", "on", "1") and not lingers
