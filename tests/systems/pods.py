"""Runs the pods of deploy/kubernetes as plain processes, with the commands, variables and volumes of their manifests.

bubblewrap gives each its user, its volumes, a read-only root, process id 1 and the Services' names. This system stands
in for the images. A pod has a loopback address of its own, which also takes the place of 0.0.0.0.
"""

import itertools
import json
import os
import random
import re
import signal
import ssl
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import yaml

from cluster import Json, poll_until, request
from dockerfile import Stage, read_stages
from driver import BUILD, PATIENCE_SECONDS, SOURCE
from programs import output_of

FOLDER = SOURCE / "deploy/kubernetes"
KUSTOMIZATION = yaml.safe_load((FOLDER / "kustomization.yaml").read_text())
NAMESPACE = KUSTOMIZATION["namespace"]
SYSTEM = ["/usr", "/bin", "/lib", "/lib64", "/etc/alternatives", *map(str, Path("/etc").glob("java*"))]


def manifests() -> list[Json]:
    """As `kubectl kustomize` gives them, but for the ConfigMaps' suffixes and the images' registry."""
    found = [each for name in KUSTOMIZATION["resources"] for each in yaml.safe_load_all((FOLDER / name).read_text())]
    for generator in KUSTOMIZATION["configMapGenerator"]:
        data = {Path(name).name: (FOLDER / name).read_text() for name in generator["files"]}
        found.append({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": generator["name"]}, "data": data})
    return found


def of_kind(*kinds: str) -> dict[str, Json]:
    return {each["metadata"]["name"]: each for each in manifests() if each["kind"] in kinds}


def image_of(name: str) -> tuple[Stage, Path]:
    """Its settings, and a folder with the programs that this system lacks."""
    if name.startswith("prom/prometheus:"):
        return Stage(), Path(output_of(SOURCE / "tools/conda-package", "prometheus=2.34").strip())
    return read_stages()[{"weir": "weir", "weir-zookeeper": "zookeeper"}[name]], BUILD


class Pod:
    def __init__(self, namespace: "Namespace", workload: Json, name: str) -> None:
        self.namespace, self.workload, self.name = namespace, workload, name
        self.spec = workload["spec"]["template"]["spec"]
        [self.container] = self.spec["containers"]
        self.address = next(namespace.addresses)
        self.folder = namespace.folder / f"{name}-{self.address}"
        self.image, self.programs = image_of(self.container["image"])
        self.env = {"PATH": "/image:/usr/bin:/bin", **self.image.env}
        for variable in self.container.get("env", []):
            self.env[variable["name"]] = self.value_of(variable)
        self.sandbox = self.make_sandbox()

    def expand(self, text: str) -> str:
        return re.sub(r"\$\((\w+)\)", lambda found: self.env[found[1]], text).replace("0.0.0.0", self.address)

    def value_of(self, variable: Json) -> str:
        match variable:
            case {"valueFrom": {"fieldRef": {"fieldPath": path}}}:
                return {"status.podIP": self.address, "metadata.name": self.name, "metadata.namespace": NAMESPACE}[path]
            case {"valueFrom": {"resourceFieldRef": {"resource": "requests.cpu"}}}:
                return self.container["resources"]["requests"]["cpu"]
        return self.expand(variable["value"])

    def make_volume(self, name: str) -> Path:
        if any(claim["metadata"]["name"] == name for claim in self.workload["spec"].get("volumeClaimTemplates", [])):
            return self.namespace.claim(f"{name}-{self.name}")
        [volume] = (volume for volume in self.spec["volumes"] if volume["name"] == name)
        files: dict[str, str] = {}
        match volume:
            case {"persistentVolumeClaim": {"claimName": claim}}:
                assert claim in of_kind("PersistentVolumeClaim")
                return self.namespace.claim(claim)
            case {"configMap": {"name": config}}:
                data = of_kind("ConfigMap")[config]["data"]
                files = {file: text.replace("0.0.0.0", self.address) for file, text in data.items()}
            case {"secret": secret}:
                files = self.namespace.secrets[secret["secretName"]]
                files = {item["path"]: files[item["key"]] for item in secret.get("items", [])} or files
        folder = self.folder / name
        folder.mkdir(parents=True)
        for file, text in files.items():
            (folder / file).write_text(text)
        return folder

    def make_sandbox(self) -> list[Any]:
        user = self.spec["securityContext"]
        words = ["bwrap", "--unshare-user", "--uid", user["runAsUser"], "--gid", user["runAsGroup"], "--unshare-pid"]
        words += ["--as-pid-1", "--die-with-parent", "--proc", "/proc", "--dev", "/dev", "--clearenv"]
        read_only = {path: path for path in SYSTEM} | {"/image": self.programs}
        for target, source in (
            read_only | {f"/etc/{file.name}": file for file in self.namespace.etc.iterdir()}
        ).items():
            words += ["--ro-bind", source, target]
        for mount in self.container["volumeMounts"]:
            kind = "--ro-bind" if mount.get("readOnly") else "--bind"
            words += [kind, self.make_volume(mount["name"]), mount["mountPath"]]
        for variable in self.env.items():
            words += ["--setenv", *variable]
        return [*map(str, words), "--remount-ro", "/", "--chdir", self.image.folder]

    def start(self) -> None:
        command = [*self.container.get("command", self.image.entrypoint), *self.container.get("args", [])]
        with (self.folder / "log").open("w") as log, (self.folder / "info").open("w") as info:
            words = [*self.sandbox, "--info-fd", str(info.fileno()), *map(self.expand, command)]
            self.process = subprocess.Popen(words, stdout=log, stderr=log, pass_fds=[info.fileno()])
        self.namespace.cleanup.callback(self.close)

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def execute(self, *command: str) -> str:
        """As `kubectl exec` does."""
        return output_of(*self.sandbox, *command)

    def passes(self, probe: str) -> bool:
        assert self.process.poll() is None, self.log()
        if action := self.container[probe].get("exec"):
            return subprocess.run([*self.sandbox, *action["command"]], capture_output=True, check=False).returncode == 0
        action = self.container[probe]["httpGet"]
        [port] = (port["containerPort"] for port in self.container["ports"] if port["name"] == action["port"])
        # The kubelet checks no certificate, and has no token.
        tls = ssl._create_unverified_context() if action.get("scheme") == "HTTPS" else None
        with suppress(OSError):
            return request(f"http://{self.address}:{port}{action['path']}", tls=tls).status == 200
        return False

    def wait_until_ready(self) -> None:
        poll_until(lambda: self.passes("readinessProbe"), self.log)

    def stop(self, number: int) -> int:
        os.kill(json.loads((self.folder / "info").read_text())["child-pid"], number)
        return self.process.wait(self.spec.get("terminationGracePeriodSeconds", PATIENCE_SECONDS))

    def close(self) -> None:
        print(f"--- {self.name} at {self.address}\n{self.log()[-5000:]}")
        self.process.send_signal(signal.SIGKILL)
        self.process.wait()


class Namespace:
    """All the workloads, once `apply` has started them."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.cleanup = ExitStack()
        self.secrets: dict[str, dict[str, str]] = {}
        self.pods: dict[str, Pod] = {}
        network = f"127.{random.randrange(100, 255)}.{random.randrange(100, 255)}"
        self.addresses = (f"{network}.{host}" for host in itertools.count(100))
        self.etc = folder / "etc"
        self.etc.mkdir()
        for name, text in {"hosts": "", "host.conf": "multi on\n", "nsswitch.conf": "hosts: files\n"}.items():
            (self.etc / name).write_text(text)

    def claim(self, name: str) -> Path:
        (self.folder / name).mkdir(exist_ok=True)
        return self.folder / name

    def apply(self) -> None:
        for name, workload in of_kind("StatefulSet", "Deployment").items():
            for number in range(workload["spec"]["replicas"]):
                self.pods[f"{name}-{number}"] = Pod(self, workload, f"{name}-{number}")
        self.publish_names()
        for pod in self.pods.values():
            pod.start()

    def replace(self, old: Pod) -> Pod:
        """The new pod has another address, and empty volumes but for its claims."""
        pod = self.pods[old.name] = Pod(self, old.workload, old.name)
        self.publish_names()
        pod.start()
        return pod

    def named(self, workload: str) -> list[Pod]:
        return [pod for pod in self.pods.values() if pod.workload["metadata"]["name"] == workload]

    def publish_names(self) -> None:
        lines = ["127.0.0.1 localhost\n"]
        for (name, service), pod in itertools.product(of_kind("Service").items(), self.pods.values()):
            if service["spec"]["selector"].items() <= pod.workload["spec"]["template"]["metadata"]["labels"].items():
                hosts = [name, f"{pod.name}.{name}"] if pod.workload["spec"].get("serviceName") == name else [name]
                lines += [f"{pod.address} {host}.{NAMESPACE}.svc {host}\n" for host in hosts]
        # The pods have this very file mounted. Addresses are of one length, so no reader sees it cut short.
        with (self.etc / "hosts").open("r+") as file:
            file.write("".join(lines))
