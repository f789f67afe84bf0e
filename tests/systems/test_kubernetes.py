"""Checks deploy/kubernetes against Kubernetes' schemas, and runs its pods as plain processes."""

import json
import re
import shlex
import signal
import subprocess
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import quote

import pytest
import yaml

from cluster import Json, poll_until, request
from driver import BUILD, SOURCE, rows_in
from pods import FOLDER, KUSTOMIZATION, Namespace, manifests, of_kind
from programs import output_of

VERSIONS = ("1.30", "1.37")
JOB = """
CREATE TABLE numbers (n INT) WITH ('connector' = 'filesystem', 'path' = '/shared/in', 'format' = 'csv',
                                   'source.monitor-interval' = '100ms');
CREATE TABLE squares (n INT, square INT) WITH ('connector' = 'filesystem', 'path' = '/shared/out', 'format' = 'json');
INSERT INTO squares SELECT n, n * n FROM numbers;
"""


def validate(resources: list[Json], *versions: str) -> subprocess.CompletedProcess[str]:
    python = output_of(SOURCE / "tools/python-with", "kubernetes-validate==1.37.0").strip()
    command = [python, "-m", "kubernetes_validate", "--strict", *(f"-k{version}" for version in versions), "-"]
    return subprocess.run(command, input=yaml.safe_dump_all(resources), capture_output=True, text=True, check=False)


@pytest.mark.parametrize("version", VERSIONS)
def test_the_manifests_fit_the_schemas(version: str) -> None:
    checked = validate(manifests(), version)
    # A kind without a schema is only a warning.
    assert (checked.returncode, checked.stdout.count("passed")) == (0, len(manifests())), checked


@pytest.mark.parametrize(
    ("right", "wrong", "complaint"),
    [
        ("readinessProbe", "readynessProbe", "'readynessProbe' was unexpected"),
        ("replicas: 2", "replicas: two", "'two'"),
    ],
)
def test_a_wrong_field_does_not(right: str, wrong: str, complaint: str) -> None:
    text = yaml.safe_dump(of_kind("StatefulSet")["jobmanager"])
    checked = validate([yaml.safe_load(text.replace(right, wrong))], VERSIONS[-1])
    assert checked.returncode == 1
    assert complaint in checked.stdout


def test_every_file_is_applied_and_every_selector_finds_its_pods() -> None:
    assert {file.name for file in FOLDER.glob("*.yaml")} == {"kustomization.yaml", *KUSTOMIZATION["resources"]}
    workloads = of_kind("StatefulSet", "Deployment")
    for each in manifests():
        spec = each.get("spec", {})
        if selector := spec.get("selector") or spec.get("podSelector"):
            workload = workloads[each["metadata"]["name"].removesuffix("-peers")]
            assert selector.get("matchLabels", selector) == workload["spec"]["template"]["metadata"]["labels"]


def test_the_images_have_weirs_version() -> None:
    assert {image["newTag"] for image in KUSTOMIZATION["images"]} == {output_of(BUILD / "weir", "--version").split()[1]}


@pytest.fixture
def namespace(tmp_path: Path) -> Iterator[Namespace]:
    """Its Secret is made as the manual says."""
    made = Namespace(tmp_path)
    manual = (SOURCE / "docs/kubernetes.md").read_text()
    output_of(BUILD / "weir", *shlex.split(re.findall(r"^weir (certificates .*)", manual, re.M)[0]), cwd=tmp_path)
    [(secret, folder)] = re.findall(r"create secret generic (\S+) --from-file (\S+)", manual)
    made.secrets[secret] = {file.name: file.read_text() for file in (tmp_path / folder).iterdir()}
    with made.cleanup:
        made.apply()
        yield made


def test_a_job_outlasts_the_loss_of_a_pod_of_each_kind(namespace: Namespace) -> None:
    for pod in namespace.pods.values():
        pod.wait_until_ready()
        assert "livenessProbe" not in pod.container or pod.passes("livenessProbe")
    shared = namespace.claim("shared")
    (shared / "in").mkdir()
    (shared / "squares.sql").write_text(JOB)
    fed: list[int] = []

    def weir(*words: str) -> str:
        return namespace.pods["jobmanager-0"].execute("weir", *words)

    def feed() -> None:
        numbers = range(len(fed), len(fed) + 100)
        fed.extend(numbers)
        (shared / "next").write_text("".join(f"{n}\n" for n in numbers))
        (shared / "next").rename(shared / f"in/{len(fed)}.csv")
        poll_until(lambda: len(rows_in(shared / "out")) >= len(fed), lambda: weir("status", "squares"))

    weir(
        "run", "/shared/squares.sql", "--cluster", namespace.pods["jobmanager-0"].env["WEIR_CLUSTER"], "-p6", "--detach"
    )
    feed()

    [leader] = (pod for pod in namespace.named("jobmanager") if "this JobManager leads" in pod.log())
    leader.stop(signal.SIGKILL)
    successor = namespace.replace(leader)
    feed()
    successor.wait_until_ready()

    # A rolling update starts the new pod first.
    old = namespace.pods["taskmanager-0"]
    namespace.replace(old).wait_until_ready()
    assert old.stop(signal.SIGTERM) == 0
    messages = [json.loads(line) for line in old.log().splitlines()]
    assert "draining" in str(messages)
    assert "before the drain is done" not in str(messages)
    feed()

    namespace.pods["zookeeper-0"].stop(signal.SIGKILL)
    namespace.replace(namespace.pods["zookeeper-0"]).wait_until_ready()
    feed()

    def measured(query: str) -> list[str]:
        reply = request(f"http://{namespace.pods['prometheus-0'].address}:9090/api/v1/query?query={quote(query)}")
        return [series["value"][1] for series in json.loads(reply.text)["data"]["result"]]

    poll_until(lambda: measured("up") == ["1", "1"] and measured('{job_name="squares"}'), lambda: measured("up"))
    weir("stop", "squares")
    assert sorted((row["n"], row["square"]) for row in rows_in(shared / "out")) == [(n, n * n) for n in fed]
