"""Installs the Debian package with apt, as an operator and the Dockerfile do, in a throwaway copy of this system."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

import pytest

from cluster import needs_namespaces
from dockerfile import Stage, read_stages
from driver import PATIENCE_SECONDS, SOURCE
from programs import output_of

# Writes go to memory, and end with the mount namespace.
OVERLAY = """
mount -t tmpfs none "$0" && cd "$0" && mkdir changes work root &&
mount -t overlay none -o lowerdir=/,upperdir=changes,workdir=work root &&
mount --rbind /dev root/dev && mount -t proc none root/proc
"""
PATH = "PATH=/usr/sbin:/usr/bin:/sbin:/bin"
QUERY = "SELECT 6 * 7"

pytestmark = needs_namespaces(OVERLAY.replace('"$0"', "/mnt"))


class System:
    def __init__(self, folder: Path, holder: int) -> None:
        self.root = folder / "root"
        self.holder = holder
        self.files = Path(f"/proc/{holder}/root{self.root}")

    def command(self, script: str, network_of: int | None = None) -> list[str]:
        network = [f"--net=/proc/{network_of}/ns/net"] if network_of else []
        enter = ["nsenter", f"--mount=/proc/{self.holder}/ns/mnt", *network, "chroot", str(self.root)]
        return [*enter, "env", PATH, "sh", "-ec", script]

    def run(self, script: str, network_of: int | None = None) -> str:
        return output_of(*self.command(script, network_of))

    def mount(self, folder: Path, target: str) -> None:
        enter = ("nsenter", f"--mount=/proc/{self.holder}/ns/mnt")
        output_of(*enter, "mount", "--bind", "--read-only", folder, f"{self.root}{target}")


@pytest.fixture
def system(tmp_path: Path) -> Iterator[System]:
    command = ["unshare", "--mount", "sh", "-c", f"{OVERLAY.strip()} && echo ready && exec cat", tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as holder:
        assert holder.stdout.readline() == "ready\n"
        made = System(tmp_path, holder.pid)
        made.run("dpkg --purge weir; rm -rf /var/lib/weir /var/lib/man-db/auto-update; ! id weir || userdel weir")
        yield made


def as_user(user: str, folder: str, environment: list[str], command: str) -> str:
    uid, gid = user.split(":")
    become = f"setpriv --reuid {uid} --regid {gid} --clear-groups"
    return f"exec {become} env -i --chdir {folder} {PATH} {shlex.join(environment)} {command}"


def test_the_service_runs_a_job_and_its_state_outlasts_the_package(system: System, debian_package: Path) -> None:
    system.mount(debian_package.parent, "/mnt")
    install = f"apt-get install -y --reinstall --no-install-recommends /mnt/{debian_package.name}"
    system.run(install)
    assert not list(system.files.glob("etc/systemd/system/*/weir.service"))
    unit = dict(re.findall(r"^(\w+)=(.*)", (system.files / "lib/systemd/system/weir.service").read_text(), re.M))
    node = as_user(
        f"{unit['User']}:{unit['Group']}", unit["WorkingDirectory"], [unit["Environment"]], unit["ExecStart"]
    )
    script = f"exec unshare --net sh -ec {shlex.quote('ip link set lo up; ' + node)}"
    with subprocess.Popen(system.command(script), stderr=subprocess.PIPE, text=True) as service:
        try:
            assert "this node listens" in service.stderr.readline()
            listening = system.run("ss -Hltn", service.pid)
            assert sorted(line.split()[3] for line in listening.splitlines()) == ["127.0.0.1:6123", "127.0.0.1:8081"]
            (system.files / "srv/job.sql").write_text(QUERY)
            assert "42" in system.run("weir run /srv/job.sql --cluster http://127.0.0.1:8081", service.pid)
        finally:
            service.terminate()
        assert service.wait(PATIENCE_SECONDS) == 0

    def state() -> list[Path]:
        return sorted((system.files / "var/lib" / unit["StateDirectory"]).glob("cluster-*/**/*"))

    kept, config = state(), system.files / "etc/weir/config.yaml"
    assert kept
    config.write_text("taskmanager.numberOfTaskSlots: 3\n")
    system.run(f"{install}; apt-get remove -y weir")
    assert "Slots: 3" in config.read_text()
    system.run("apt-get purge -y weir")
    assert [path for path in ("etc/weir", "usr/bin/weir", "usr/include/weir") if (system.files / path).exists()] == []
    assert state() == kept


def build_image(system: System, stage: Stage) -> None:
    """The base image is this system, and the stage `package` is the checkout."""
    for command in stage.commands:
        if mount := re.match(r"--mount=from=package,source=/src/(\S+),target=(\S+)", command):
            system.mount(SOURCE / mount[1], mount[2])
        system.run(command[mount.end() if mount else 0 :])


def run_container(system: System, stage: Stage, *words: str) -> str:
    environment = [f"{key}={value}" for key, value in stage.env.items()]
    command = shlex.join([*stage.entrypoint, *(words or stage.arguments)])
    return system.run(as_user(stage.user, stage.folder, environment, command))


@pytest.mark.usefixtures("debian_package")
def test_the_dockerfiles_commands_make_an_image_that_runs_a_job(system: System) -> None:
    stages = read_stages()
    assert stages["package"].commands == ["./dev package"]  # which the fixture has run
    build_image(system, stages["weir"])
    assert "Usage: weir" in run_container(system, stages["weir"])
    assert "42" in run_container(system, stages["weir"], "sql", "-e", QUERY)


def test_the_dockerfiles_commands_make_an_image_with_zookeeper(system: System) -> None:
    stage = read_stages()["zookeeper"]
    build_image(system, stage)
    assert "ZooKeeper" in run_container(system, stage, "java", "org.apache.zookeeper.version.VersionInfoMain")
