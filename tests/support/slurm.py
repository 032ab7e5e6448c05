"""A real Slurm cluster of two nodes, in a network namespace of its own.

with Cluster(folder) as cluster, cluster.entered():
    ...  # what is started here, with cluster.env, reaches the cluster and nothing else

n1 has the feature "old" and n2 "new". A job in the partition "urgent" pre-empts others: those in
"lab", the default, are then requeued, and those in "cheap" are cancelled. The partition
"cloud" has n1, and the nodes c1 and c2, which are powered down and never start.
"""

import contextlib
import ctypes
import os
import subprocess
from pathlib import Path

import psutil

from tests.support.lab import wait_until
from tests.support.programs import require, unavailable

NODES = ("n1", "n2")

_NEW_NETWORK = 0x40000000
_CONFIG = """\
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge,cred_expire=5
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdSpoolDir={folder}/%n
SlurmdPidFile={folder}/%n.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
PreemptType=preempt/partition_prio
PreemptMode=REQUEUE
ReturnToService=2
MessageTimeout=2
KillWait=10
SuspendProgram=/bin/true
ResumeProgram=/bin/true
SuspendTime=100000
NodeName=DEFAULT CPUs=2 RealMemory=2048
NodeName=n1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 Features=old
NodeName=n2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 Features=new
NodeName=c[1-2] NodeAddr=127.0.0.1,127.0.0.1 Port=7003-7004 State=CLOUD
PartitionName=cloud Nodes=n1,c[1-2]
PartitionName=lab Nodes=n[1-2] Default=YES
PartitionName=cheap Nodes=n[1-2] PreemptMode=CANCEL
PartitionName=urgent Nodes=n[1-2] PriorityTier=2 PreemptMode=OFF
"""


class Cluster:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.local = self.folder / "local"
        """On each node, this folder is a disk that no other host sees."""
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf")}
        self._daemons = {}
        self._network = None

    def __enter__(self):
        for program in ("slurmctld", "slurmd", "sbatch", "munged", "ip", "unshare", "setpriv"):
            require(program)
        probe = ["unshare", "--net", "--pid", "--fork", "--mount-proc", "true"]
        if subprocess.run(probe, capture_output=True).returncode:
            unavailable("a private Slurm cluster needs root and namespaces")
        with _network_restored():
            _libc("unshare", _NEW_NETWORK)
            self._network = _open_network()
        try:
            with self.entered():
                self._boot()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for name in list(self._daemons):
            self._stop(name)
        os.close(self._network)

    @contextlib.contextmanager
    def entered(self):
        """Moves this thread, and so all that it starts, into the cluster's network."""
        with _network_restored():
            _libc("setns", self._network, _NEW_NETWORK)
            yield self

    def call(self, *words, check=True):
        command = [require(words[0]), *map(str, words[1:])]
        done = subprocess.run(
            command, env={**os.environ, **self.env}, capture_output=True, text=True, cwd=self.folder
        )
        assert not (check and done.returncode), done.stderr
        return done.stdout.strip()

    def jobs(self, *filters):
        """The numbers of the jobs that have not ended, or of those that squeue's filters pick."""
        return sorted(map(int, self.call("squeue", "-h", "--format=%i", *filters).split()))

    def occupy(self, node, partition="lab"):
        """Somebody else's job, which takes the whole node until it is cancelled."""
        request = [f"--nodelist={node}", f"--partition={partition}", "--exclusive"]
        job = int(self.call("sbatch", "--parsable", *request, "-o/dev/null", "--wrap=sleep 200"))
        wait_until(lambda: job in self.jobs("--states=RUNNING"))
        return job

    def release(self, job):
        """Spares a requeued job most of the pause that Slurm imposes on it.

        A node refuses a job that starts within the second in which its last run was ended.
        """
        wait_until(lambda: job in self.jobs("--states=PENDING"))
        self.call("scontrol", "update", f"job={job}", "StartTime=now+1")

    def empty(self):
        if jobs := self.jobs():
            self.call("scancel", *jobs, check=False)
            wait_until(lambda: not self.jobs())

    @contextlib.contextmanager
    def controller_down(self):
        self.call("scontrol", "shutdown", "slurmctld")
        self._daemons["slurmctld"].wait(30)
        try:
            yield
        finally:
            self._start("slurmctld", "-D")
            self._await(lambda: "UP" in self.call("scontrol", "ping", check=False))

    @contextlib.contextmanager
    def one_cpu_on(self, node):
        """Makes the node's hardware differ: its jobs inherit the daemon's affinity."""
        usual = os.sched_getaffinity(0)
        if len(usual) < 2:
            unavailable("nodes that differ need two CPUs")
        family = psutil.Process(self._daemons[node].pid).children(recursive=True)
        slurmd = next(process for process in family if process.name() == "slurmd")

        def allow(cpus):
            for thread in slurmd.threads():
                with contextlib.suppress(ProcessLookupError):
                    os.sched_setaffinity(thread.id, cpus)

        allow({min(usual)})
        try:
            yield
        finally:
            allow(usual)

    def _boot(self):
        subprocess.run([require("ip"), "link", "set", "lo", "up"], check=True)
        # getaddrinfo, as Slurm calls it, finds nothing on a host whose only address is 127.0.0.1.
        subprocess.run([require("ip"), "address", "add", "127.0.0.2/8", "dev", "lo"], check=True)
        for name in ("state", "local", *NODES):
            (self.folder / name).mkdir()
        Path(self.env["SLURM_CONF"]).write_text(_CONFIG.format(folder=self.folder))
        (self.folder / "key").touch(0o600)
        (self.folder / "key").write_bytes(os.urandom(64))
        files = [f"--{kind}-file={self.folder / kind}" for kind in ("key", "pid", "seed")]
        self._start("munged", "--foreground", "--force", f"--socket={self.folder}/munge", *files)
        self._await((self.folder / "munge").exists)
        self._start("slurmctld", "-D")
        self._await(lambda: "Running as primary" in (self.folder / "slurmctld.log").read_text())
        for node in NODES:
            self._start("slurmd", "-D", "-N", node, name=node)
        idle = ["sinfo", "-h", "--partition=lab", "--states=idle", "--format=%D"]
        self._await(lambda: self.call(*idle, check=False) == "2")

    def _await(self, condition):
        def is_ready():
            for name, daemon in self._daemons.items():
                assert daemon.poll() is None, (self.folder / f"{name}.log").read_text()
            return condition()

        wait_until(is_ready)

    def _start(self, program, *arguments, name=None):
        """In a process namespace, so that its jobs end with it, and it with this process."""
        alone = ["setpriv", "--pdeathsig=KILL", "unshare", "--pid", "--kill-child", "--mount-proc"]
        script = 'mount -t tmpfs none "$0" && "$@"; exit'
        with open(self.folder / f"{name or program}.log", "a") as log:
            self._daemons[name or program] = subprocess.Popen(
                [*alone, "sh", "-c", script, self.local, require(program), *arguments],
                env={**os.environ, **self.env},
                cwd=self.folder,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )

    def _stop(self, name):
        daemon = self._daemons.pop(name)
        if daemon.poll() is None:
            for first in psutil.Process(daemon.pid).children():
                first.kill()
        daemon.wait()


def _libc(function, *arguments):
    if getattr(ctypes.CDLL(None, use_errno=True), function)(*arguments):
        raise OSError(ctypes.get_errno(), f"{function} failed")


def _open_network():
    return os.open("/proc/thread-self/ns/net", os.O_RDONLY)


@contextlib.contextmanager
def _network_restored():
    usual = _open_network()
    try:
        yield
    finally:
        _libc("setns", usual, _NEW_NETWORK)
        os.close(usual)
