"""A private Slurm of two nodes, in network and process namespaces of its own.

Nothing in it can reach the host's network, and ending its first process ends all the others.
"""

import os
import pwd
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psutil
from run.harness import wait_until

from recipe_build.run.launching.namespaces import WITH_HOST_NAME

CONFIGURATION = """
ClusterName=private
SlurmctldHost={host}(127.0.0.1)
SlurmUser=root
AuthInfo=socket={folder}/munge.sock
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
StateSaveLocation={folder}/state
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU_Memory
DefMemPerCPU=100
SchedulerParameters=sched_interval=1,batch_sched_delay=0
MailProg=/bin/true
ReturnToService=2
GresTypes=gpu
NodeName=DEFAULT RealMemory=1000 CPUs=4
NodeName=n1 NodeAddr=127.0.0.1 Port=17001 Gres=gpu:2
NodeName=n2 NodeAddr=127.0.0.1 Port=17002 Gres=gpu:1
PartitionName=main Nodes=n1,n2 Default=YES MaxTime=60
PartitionName=single Nodes=n1,n2 MaxNodes=1
"""
# Slurm wants a character device for each GPU, and never opens it.
GPUS = """
NodeName=n1 Name=gpu File=/dev/null
NodeName=n1 Name=gpu File=/dev/zero
NodeName=n2 Name=gpu File=/dev/full
"""
# The nodes share /dev/shm, and have only loopback.
OPEN_MPI = {"OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
# With PMIx's store in shared memory, a rare job on this cluster crashes or hangs.
OPEN_MPI["PMIX_MCA_gds"] = "hash"
# The shell reaps orphans while it waits, and ends when the test's process does.
FIRST_PROCESS = "ip link set lo up && ip address add 127.0.0.2/8 dev lo && echo up && cat"


def program(name):
    found = shutil.which(name, path=os.environ["PATH"] + ":/usr/sbin:/sbin")
    assert found, f"{name} is missing: scripts/test installs it"
    return found


class Cluster:
    def __init__(self, configuration=CONFIGURATION):
        self._configuration = configuration

    def __enter__(self):
        assert os.getuid() == 0, (
            f"the Slurm tests need root, not {pwd.getpwuid(os.getuid()).pw_name}: Slurm calls "
            "setgroups, which a user namespace forbids. Run them with sudo or in a container"
        )
        self.folder = Path(tempfile.mkdtemp(prefix="slurm-", dir="/tmp"))
        self.env = {"SLURM_CONF": str(self.folder / "slurm.conf"), **OPEN_MPI}
        self._daemons = {}
        unshare = [program("unshare"), "--net", "--pid", "--mount-proc", "--kill-child"]
        self._holder = subprocess.Popen(
            [*unshare, "/bin/bash", "-c", f"PATH=$PATH:/usr/sbin; {FIRST_PROCESS}; exit"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        try:
            assert self._holder.stdout.readline() == b"up\n", "namespaces can't be made here"
            self._first = psutil.Process(self._holder.pid).children()[0].pid
            self._start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._holder.communicate()
        for daemon in self._daemons.values():
            daemon.wait()
        shutil.rmtree(self.folder)

    def inside(self, *command):
        enter = [program("nsenter"), f"--target={self._first}", "--net", "--pid", "--mount"]
        return [*enter, "--wd=.", *map(str, command)]

    def ask(self, *command):
        done = subprocess.run(
            self.inside(*command), env=os.environ | self.env, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.strip()

    def jobs(self):
        return self.ask("squeue", "--noheader", "-o", "%A").split()

    def processes(self):
        """Those that jobs have started, and the daemons."""
        roots = [self._first, *(d.pid for d in self._daemons.values() if d.poll() is None)]
        return [found for pid in roots for found in psutil.Process(pid).children(recursive=True)]

    def kill_node(self, node):
        """As a power cut would: its daemon, its steps and their ranks, with no last word."""
        doomed = psutil.Process(self._daemons[node].pid).children()
        for process in self.processes():
            try:
                if process.environ().get("SLURMD_NODENAME") == node:
                    doomed += [p for p in process.parents() if p.name() == "slurmstepd"] + [process]
            except psutil.Error:
                pass
        for process in dict.fromkeys(doomed):
            if process.is_running():
                process.kill()
        self._daemons[node].wait()

    def revive_node(self, node):
        self.ask("scontrol", "update", f"NodeName={node}", "State=DOWN", "Reason=killed")
        self._start_node(node)
        self._wait_until_idle()

    def _start_node(self, node):
        # PMIx finds a rank's neighbours by its host name.
        self._daemon(node, *WITH_HOST_NAME, node, program("slurmd"), "-D", "-c")

    def _wait_until_idle(self):
        wait_until(lambda: self.ask("sinfo", "-hN", "-pmain", "-o%t").split() == ["idle"] * 2)

    def _start(self):
        folder, host = self.folder, socket.gethostname().partition(".")[0]
        folder.chmod(0o755)
        (folder / "slurm.conf").write_text(self._configuration.format(folder=folder, host=host))
        (folder / "hosts").write_text(f"127.0.0.1 localhost {socket.gethostname()} {host} n1 n2\n")
        self.ask(program("mount"), "--bind", folder / "hosts", "/etc/hosts")  # Only in here.
        (folder / "gres.conf").write_text(GPUS)
        (folder / "munge.key").touch(0o600)
        (folder / "munge.key").write_bytes(os.urandom(128))
        for name in ("state", "n1", "n2"):
            (folder / name).mkdir()
        files = {"socket": "sock", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        self._daemon("munge", "munged", "-F", *(f"--{k}={folder}/munge.{files[k]}" for k in files))
        wait_until((folder / "munge.sock").exists)
        self._daemon("controller", "slurmctld", "-D")
        self._start_node("n1")
        self._start_node("n2")
        self._wait_until_idle()

    def _daemon(self, name, executable, *arguments):
        with open(self.folder / f"{name}.log", "ab") as log:
            self._daemons[name] = subprocess.Popen(
                self.inside(program(executable), *arguments),
                env=os.environ | self.env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
