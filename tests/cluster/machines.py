"""Machines that are namespaces, on a bridge with no uplink."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from sweeps.execution.ray_session import QUIET
from tests.helpers import ROOT, command_of

NAMES = ["laptop", "head", "worker1", "worker2"]  # in the order of their addresses, as in host.sh


class Machine:
    def __init__(self, name, keys, hidden, kept):
        namespaces = ["unshare", "--net", "--pid", "--mount", "--uts", "--fork", "--kill-child", "--mount-proc"]
        script = Path(__file__).with_name("host.sh")
        self.holder = subprocess.Popen([*namespaces, "bash", script, name, keys, hidden, *kept], stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        (self.init,) = psutil.Process(self.holder.pid).children()
        self.home = Path(f"/proc/{self.init.pid}/root/run/home")

    def command(self, script):
        enter = ["nsenter", "--target", str(self.init.pid), "--net", "--pid", "--mount", "--uts"]
        path = f"PATH={Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        return [
            *enter,
            "env",
            "-i",
            "HOME=/run/home",
            "TERM=xterm",
            path,
            "bash",
            "-ec",
            f". ~/.bashrc; cd {ROOT}; {script}",
        ]

    def run(self, script):
        process = subprocess.run(
            self.command(script), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
        )
        assert process.returncode == 0, process.stdout[-4000:] + process.stderr[-4000:]
        return process.stdout

    def runs(self, name):
        return any(name in command_of(process) for process in self.init.children(recursive=True))

    def power_off(self):
        self.holder.kill()
        self.holder.wait()
        self.holder.stdout.close()


@contextmanager
def network(keys, count, variables, kept=(), only_on_the_head=""):
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / "key"], check=True)
    variables = QUIET | {"AWS_EC2_METADATA_DISABLED": "true", "LANG": "C.UTF-8"} | variables
    (keys / "bashrc").write_text("".join(f"export {name}={value}\n" for name, value in variables.items()))
    machines = []
    try:
        for number, name in enumerate(NAMES[:count], 1):
            own, hidden = ([only_on_the_head], "") if name == "head" and only_on_the_head else ([], only_on_the_head)
            machines.append(machine := Machine(name, keys, hidden, [ROOT, sys.prefix, sys.base_prefix, *kept, *own]))
            if name == "laptop":
                machine.run("ip link add lab type bridge; ip address add 10.77.0.1/24 dev lab; ip link set lab up")
                continue
            in_laptop = ["nsenter", "--target", str(machines[0].init.pid), "--net", "ip", "link"]
            subprocess.run(
                [*in_laptop, "add", name, "type", "veth", "peer", "eth0", "netns", str(machine.init.pid)], check=True
            )
            subprocess.run([*in_laptop, "set", name, "master", "lab", "up"], check=True)
            machine.run(
                f"ip address add 10.77.0.{number}/24 dev eth0; ip link set eth0 up; ip route add default via 10.77.0.1"
            )
        yield machines
    finally:
        for machine in machines:
            machine.power_off()
