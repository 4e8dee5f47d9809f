"""Test machines made of Linux namespaces, on a private network with no route to the outside."""

import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import psutil

from sweeps.execution.ray_session import QUIET
from tests.helpers import ROOT, command_of

NAMES = ["laptop", "head", "worker1", "worker2"]  # In the order of their addresses, as in host.sh.


class Machine:
    """One running machine, with the arguments of host.sh. `home` is its home folder, as seen from outside."""

    def __init__(self, name, keys, hidden, visible):
        namespaces = ["unshare", "--net", "--pid", "--mount", "--uts", "--fork", "--kill-child", "--mount-proc"]
        script = Path(__file__).with_name("host.sh")
        command = [*namespaces, "bash", script, name, keys, hidden, *visible]
        self.unshare = subprocess.Popen(command, stdout=subprocess.PIPE)
        assert self.unshare.stdout.readline() == b"ready\n"
        (self.init,) = psutil.Process(self.unshare.pid).children()
        self.home = Path(f"/proc/{self.init.pid}/root/run/home")

    def command(self, script):
        """Return the command line that runs a shell script on this machine, from the top of the checkout."""
        enter = ["nsenter", "--target", str(self.init.pid), "--net", "--pid", "--mount", "--uts"]
        path = f"PATH={Path(sys.executable).parent}:/usr/sbin:/usr/bin:/sbin:/bin"
        clean_environment = ["env", "-i", "HOME=/run/home", "TERM=xterm", path]
        return [*enter, *clean_environment, "bash", "-ec", f". ~/.bashrc; cd {ROOT}; {script}"]

    def run(self, script):
        """Run a shell script on this machine, check that it succeeds, and return its output."""
        process = subprocess.run(
            self.command(script), stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=600
        )
        assert process.returncode == 0, process.stdout[-4000:] + process.stderr[-4000:]
        return process.stdout

    def has_process(self, name):
        return any(name in command_of(process) for process in self.init.children(recursive=True))

    def power_off(self):
        self.unshare.kill()
        self.unshare.wait()
        self.unshare.stdout.close()


@contextmanager
def network(keys, count, variables, visible=(), only_on_the_head=""):
    """Yield a list of connected machines, and power them off afterwards. The first is the laptop, which has the bridge.

    Args:
        keys: A folder for the SSH key and the .bashrc that all machines get.
        count: How many of `NAMES` to start.
        variables: Environment variables for all machines.
        visible: Folders that all machines share, besides the checkout and Python.
        only_on_the_head: A folder that is empty on all machines but the head.
    """
    subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / "key"], check=True)
    variables = QUIET | {"AWS_EC2_METADATA_DISABLED": "true", "LANG": "C.UTF-8"} | variables
    (keys / "bashrc").write_text("".join(f"export {name}={value}\n" for name, value in variables.items()))
    machines = []
    try:
        for number, name in enumerate(NAMES[:count], 1):
            shared = [ROOT, sys.prefix, sys.base_prefix, *visible]
            if name == "head" and only_on_the_head:
                machine = Machine(name, keys, "", [*shared, only_on_the_head])
            else:
                machine = Machine(name, keys, only_on_the_head, shared)
            machines.append(machine)
            if name == "laptop":
                machine.run("ip link add lab type bridge; ip address add 10.77.0.1/24 dev lab; ip link set lab up")
            else:
                _connect_to_bridge(machine, name, f"10.77.0.{number}", laptop=machines[0])
        yield machines
    finally:
        for machine in machines:
            machine.power_off()


def _connect_to_bridge(machine, name, address, laptop):
    ip_link = ["nsenter", "--target", str(laptop.init.pid), "--net", "ip", "link"]
    subprocess.run([*ip_link, "add", name, "type", "veth", "peer", "eth0", "netns", str(machine.init.pid)], check=True)
    subprocess.run([*ip_link, "set", name, "master", "lab", "up"], check=True)
    machine.run(f"ip address add {address}/24 dev eth0; ip link set eth0 up; ip route add default via 10.77.0.1")
