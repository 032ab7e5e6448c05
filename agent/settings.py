"""Settings of a machine that add noise or endanger detached work. They are only ever read."""

import contextlib
import glob
import os
import pwd
import re
from typing import Dict, List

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
    """logind ends all in a login's scope, whether or not the user lingers."""
    groups = read_text(root + "proc/self/cgroup")
    session = re.search(r"/user-(\d+)\.slice/session-\w+\.scope", groups)
    if groups and not session:
        return False
    user = None
    with contextlib.suppress(KeyError):
        user = pwd.getpwuid(int(session.group(1))).pw_name if session else None
    settings = _logind_settings(root)
    if user in settings.get("KillExcludeUsers", ["root"]):
        return False
    if settings.get("KillOnlyUsers"):
        return user in settings["KillOnlyUsers"]
    kills = settings.get("KillUserProcesses") or ["no"]
    return kills[-1].lower() in ("yes", "y", "true", "t", "on", "1")


def _logind_settings(root: str) -> Dict[str, List[str]]:
    """The words of each setting. A later line adds to them, and an empty one clears them."""
    # Of two files with one name, only the one in the later folder counts.
    folders = [root + top + "/systemd/" for top in ("usr/lib", "usr/local/lib", "run", "etc")]
    main = [path for folder in folders for path in glob.glob(folder + "logind.conf")]
    parts = {
        os.path.basename(path): path
        for folder in folders
        for path in glob.glob(folder + "logind.conf.d/*.conf")
    }
    settings: Dict[str, List[str]] = {}
    for path in main[-1:] + [parts[name] for name in sorted(parts)]:
        for key, value in re.findall(r"^[ \t]*(Kill\w+)[ \t]*=(.*)", read_text(path), re.M):
            settings[key] = settings.get(key, []) + value.split() if value.strip() else []
    return settings
