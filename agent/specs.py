"""A machine's hardware and software. A fact that cannot be read is None."""

import os
import re
import subprocess
import sys
from typing import Any, Callable, List, Optional, Tuple

from agent.layout import list_folder, read_text
from agent.names import Json

_CPU = "sys/devices/system/cpu"
_ARM_MAKERS = {"0x41": "ARM", "0x43": "Cavium", "0x46": "Fujitsu", "0x48": "HiSilicon"}
_ARM_MAKERS.update({"0x4e": "NVIDIA", "0x51": "Qualcomm", "0x61": "Apple", "0xc0": "Ampere"})
_ARM_PARTS = {"0xc07": "Cortex-A7", "0xd03": "Cortex-A53", "0xd05": "Cortex-A55"}
_ARM_PARTS.update({"0xd08": "Cortex-A72", "0xd0b": "Cortex-A76", "0xd0c": "Neoverse-N1"})
_ARM_PARTS.update({"0xd40": "Neoverse-V1", "0xd49": "Neoverse-N2", "0xd4f": "Neoverse-V2"})
_HYPERVISORS = ("KVM", "QEMU", "VMware", "VirtualBox", "Xen", "Virtual Machine", "Google Compute")


def read_specs(folder: str, psutil: Any) -> Json:
    """The specs of this machine, whose trials run in `folder`."""
    specs = read_linux_specs("/")
    if hasattr(os, "sched_getaffinity"):
        specs["cpus"] = len(os.sched_getaffinity(0))
    if psutil:
        specs.update({key: value for key, value in psutil_specs(psutil).items() if value})
    system = os.uname()
    specs.update(
        cpu_model=specs["cpu_model"] or _attempt(_sysctl_cpu_model),
        arch=system.machine,
        kernel=f"{system.sysname} {system.release}",
        os=specs["os"] or system.sysname,
        filesystem=filesystem(folder, psutil),
        python=sys.version.split()[0],
    )
    return specs


def hardware(specs: Json) -> Json:
    """What tells one kind of machine from another."""
    kind = {key: specs.get(key) for key in ("cpu_model", "arch", "cpus")}
    kind["ram_gib"] = round((specs.get("ram_bytes") or 0) / 2**30)
    return kind


def psutil_specs(psutil: Any) -> Json:
    return {
        "cpus": _attempt(lambda: len(psutil.Process().cpu_affinity())) or psutil.cpu_count(),
        "physical_cores": _attempt(lambda: psutil.cpu_count(logical=False)),
        "cpu_mhz": _attempt(lambda: psutil.cpu_freq().max or psutil.cpu_freq().current),
        "ram_bytes": _attempt(lambda: psutil.virtual_memory().total),
    }


def read_linux_specs(root: str) -> Json:
    """What /proc, /sys and /etc under `root` say."""

    def read(path: str) -> str:
        return read_text(os.path.join(root, path))

    cpuinfo = read("proc/cpuinfo")
    cpus = _values(cpuinfo, r"processor(?: \d+)?")
    siblings = {read(f"{_CPU}/cpu{n}/topology/thread_siblings_list") for n in cpus} - {""}
    cores = set(zip(_values(cpuinfo, "physical id"), _values(cpuinfo, "core id")))
    specs = {
        "cpu_model": _cpu_model(cpuinfo),
        "cpus": len(cpus) or None,
        "physical_cores": len(siblings or cores) or None,
        "cpu_mhz": _attempt(lambda: _clock_mhz(cpus, cpuinfo, read)),
        "ram_bytes": _attempt(lambda: _bytes(_values(read("proc/meminfo"), "MemTotal")[0])),
        "os": "".join(re.findall(r'^PRETTY_NAME="?([^"\n]*)', read("etc/os-release"), re.M))
        or None,
        "virtualisation": _virtualisation(root, cpuinfo, read),
    }
    specs.update(dict.fromkeys(("l1d_bytes", "l1i_bytes", "l2_bytes", "l3_bytes")))
    for index in _attempt(lambda: list_folder(os.path.join(root, _CPU, "cpu0/cache"))) or ():
        level, kind, size = (
            read(f"{_CPU}/cpu0/cache/{index}/{n}") for n in ("level", "type", "size")
        )
        key = "l{}{}_bytes".format(level, kind[:1].lower() if level == "1" else "")
        if key in specs:
            specs[key] = _bytes(size)
    return specs


def filesystem(folder: str, psutil: Any) -> Optional[str]:
    """The type of the filesystem that holds the folder."""
    mounts: List[Tuple[str, str]] = [
        (re.sub(r"\\(\d{3})", lambda match: chr(int(match.group(1), 8)), fields[1]), fields[2])
        for fields in (line.split(" ") for line in read_text("/proc/self/mounts").split("\n"))
        if len(fields) > 2
    ]
    if not mounts and psutil:
        mounts = [(part.mountpoint, part.fstype) for part in psutil.disk_partitions(all=True)]
    path = os.path.realpath(folder) + "/"
    above = [mount for mount in reversed(mounts) if path.startswith(mount[0].rstrip("/") + "/")]
    return max(above, key=lambda mount: len(mount[0]))[1] if above else None


def _attempt(probe: Callable[[], Any]) -> Any:
    try:
        return probe()
    except Exception:
        return None


def _values(text: str, key: str) -> List[str]:
    return re.findall(rf"^{key}[ \t]*:[ \t]*(\S.*?)[ \t]*$", text, re.M)


def _bytes(text: str) -> Optional[int]:
    match = re.match(r"(\d+) ?([kKM]?)", text)
    return int(match.group(1)) << {"": 0, "M": 20}.get(match.group(2), 10) if match else None


def _cpu_model(cpuinfo: str) -> Optional[str]:
    # On ARM, "model name" is absent or names only the architecture.
    parts = zip(_values(cpuinfo, "CPU implementer"), _values(cpuinfo, "CPU part"))
    names = [
        "{} {}".format(
            _ARM_MAKERS.get(maker, maker), _ARM_PARTS.get(part, part) if maker == "0x41" else part
        )
        for maker, part in sorted(set(parts))
    ]
    for key in ("model name", "cpu model", "cpu", "uarch", "vendor_id"):
        names = names or _values(cpuinfo, key)[:1]
    return " ".join(" + ".join(names).split()) or None


def _sysctl_cpu_model() -> str:
    key = "machdep.cpu.brand_string" if sys.platform == "darwin" else "hw.model"
    return (
        subprocess.check_output(["sysctl", "-n", key], stderr=subprocess.DEVNULL).decode().strip()
    )


def _clock_mhz(cpus: List[str], cpuinfo: str, read: Callable[[str], str]) -> float:
    limits = [read(f"{_CPU}/cpu{n}/cpufreq/scaling_max_freq") for n in cpus]
    clocks = [int(limit) / 1000 for limit in limits if limit] or [
        float(clock.replace("MHz", "")) for clock in _values(cpuinfo, "(?:cpu MHz|clock)")
    ]
    return sum(clocks) / len(clocks)


def _virtualisation(root: str, cpuinfo: str, read: Callable[[str], str]) -> Optional[str]:
    if any(os.path.exists(os.path.join(root, m)) for m in (".dockerenv", "run/.containerenv")):
        return "container"
    if read("run/systemd/container"):
        return "container"
    firmware = read("sys/class/dmi/id/sys_vendor") + read("sys/class/dmi/id/product_name")
    flags = _values(cpuinfo, "flags")
    if any(name in firmware for name in _HYPERVISORS) or read("sys/hypervisor/type"):
        return "vm"
    if flags:
        return "vm" if "hypervisor" in flags[0].split() else "none"
    return None
