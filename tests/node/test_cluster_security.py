"""Binds, TLS and the token, strangers on a node's ports, and secrets."""

import random
import secrets
import ssl
import subprocess
from contextlib import ExitStack, suppress
from pathlib import Path

import model
from cluster import ANY_PORT, EVENTS, Cluster, User, connect, needs_namespaces, request
from driver import Weir, Words, copy, lines_in, stateful

MONITORING = ("", "/status", "/plan", "/checkpoints", "/exceptions")


def make_certificates(cluster: Cluster, name: str = "certificates", *options: str) -> Path:
    cluster.hosts.run("certificates", cluster.root / name, *options).expect(0)
    return cluster.root / name


def make_network(cluster: Cluster, hosts: int) -> list[Words]:
    """Namespaces at 10.0.0.1 and up, around a bridge in one more. Returns the commands that enter them."""

    def ip(words: str) -> None:
        subprocess.run(["ip", *words.split()], check=True)

    switch, *names = (f"weir-test-{secrets.token_hex(6)}" for _ in range(hosts + 1))
    for name in (switch, *names):
        ip(f"netns add {name}")
        cluster.cleanup.callback(ip, f"netns delete {name}")
    ip(f"-n {switch} link add name switch up type bridge")
    for number, name in enumerate(names, 1):
        ip(f"-n {switch} link add name port{number} up master switch type veth peer name eth0 netns {name}")
        ip(f"-n {name} address add 10.0.0.{number}/24 dev eth0")
        ip(f"-n {name} link set eth0 up")
        ip(f"-n {name} link set lo up")
    return [("ip", "netns", "exec", name) for name in names]


@needs_namespaces("mount -t tmpfs none /run && ip netns add trial && ip link add type bridge && ip link add type veth")
def test_parallelism_9_with_tls_between_network_namespaces(cluster: Cluster, weir: Weir) -> None:
    manager, *others, desk = make_network(cluster, 5)
    cluster.options = ("--certificates", make_certificates(cluster, "certificates", "--host", "10.0.0.1"))
    wide = ("--listen", "0.0.0.0:0", "--advertise")
    node = cluster.node("--role", "jobmanager", "--http", "0.0.0.0:0", *wide, "10.0.0.1", wrapper=manager)
    assert node.url.startswith("https://10.0.0.1:")
    for number, host in enumerate(others, 2):
        cluster.task_manager(3, *wide, f"10.0.0.{number}", wrapper=host)
    user = cluster.user()
    user.wrapper, user.options = desk, cluster.options
    events = model.write_events(user, 3000)
    model.write_events(weir, 3000)
    user.run(*stateful("-p", "9")).expect(0)
    weir.run(*stateful("-p", "9")).expect(0)
    model.check_results(user, events)
    assert lines_in(user.out) == lines_in(weir.out)
    hosts = {name.split(":")[0] for vertex in user.json("status", "job")["vertices"] for name in vertex["taskmanagers"]}
    assert hosts == {"10.0.0.2", "10.0.0.3", "10.0.0.4"}


@needs_namespaces("mount -t tmpfs none /run && ip netns add trial && ip link add type bridge && ip link add type veth")
def test_a_wider_bind_needs_certificates(cluster: Cluster, weir: Weir) -> None:
    [weir.wrapper] = make_network(cluster, 1)
    for wide in ("0.0.0.0:0", "10.0.0.1:0", "[::]:0"):
        for listen, http in ((wide, ANY_PORT), (ANY_PORT, wide)):
            weir.run("node", "--listen", listen, "--http", http).expect(2, "--certificates")


def test_only_the_clusters_own_certificates_and_token_are_taken(cluster: Cluster) -> None:
    ours, theirs = make_certificates(cluster), make_certificates(cluster, "theirs")
    manager = cluster.job_manager("--certificates", ours)
    for options in ((), ("--certificates", theirs)):
        stranger = cluster.node("--join", manager.address, *options)
        stranger.wait_for_message("cannot join")
        assert "joined" not in stranger.kill().err
    tls = ssl.create_default_context(cafile=ours / "ca.pem")
    for folder, status in ((theirs, 401), (ours, 200)):
        headers = {"Authorization": "Bearer " + (folder / "token").read_text().strip()}
        assert request(manager.url + "/overview", headers=headers, tls=tls).status == status
    assert request(manager.url + "/overview", tls=tls).status == 401
    cluster.user().run("list", "--certificates", theirs).expect(2, "is not signed by")
    assert "has joined" not in manager.log()


def test_a_web_page_cannot_drive_the_api(user: User, cluster: Cluster) -> None:
    user.write_lines()
    job = user.submit(copy())
    for header in ({"Origin": "http://page.invalid"}, {"Host": "page.invalid"}, {"Sec-Fetch-Site": "cross-site"}):
        assert request(f"{cluster.leader().url}/jobs/{job.id}?mode=cancel", "PATCH", headers=header).status == 403
    job.finish()


def test_strangers_on_the_ports_harm_no_job(user: User, cluster: Cluster) -> None:
    events = model.write_events(user, EVENTS)
    job = user.submit(stateful("-p", "9")).progress()
    addresses = [cluster.leader().url, *(node.address for node in cluster.nodes)]
    noise = random.Random(1).randbytes(1 << 20)
    with ExitStack() as links:
        for address in addresses:
            for garbage in (noise, b"\xff" * 4096, b"GET / HTTP/1.1\r\nName: " + b"x" * (1 << 20)):
                with connect(address) as link, suppress(ConnectionError):
                    link.sendall(garbage)
                    while link.recv(4096):  # until the node hangs up
                        pass
            for _ in range(150):
                links.enter_context(connect(address))
        user.run("rescale", job.id, "-p", "8").expect(0)
        assert job.progress().finish()["restarts"] == 0
    model.check_results(user, events)


def test_secrets_are_in_no_log_or_reply(cluster: Cluster) -> None:
    certificates = make_certificates(cluster)
    token, secret = (certificates / "token").read_text().strip(), secrets.token_hex(8)
    cluster.options = ("--certificates", certificates)
    manager = cluster.job_manager()
    node = cluster.task_manager(1)
    user = cluster.user()
    user.options = cluster.options
    user.write_lines()
    user.crawl(True)
    running, job = user.attach([*copy("-p", "1"), "--also-print", secret])
    running.wait_until(running.out.read_text)
    seen = [Path(f"/proc/{worker}/cmdline").read_text() for worker in node.workers()]
    user.run("savepoint", job.id).expect(0)
    user.write("segfault", "")
    running.wait().expect(1, "crashed", "obey", "write_to_nowhere")
    for command in (("list",), ("status", job.id)):
        user.run(*command).expect(0)
        user.json(*command)

    tls = ssl.create_default_context(cafile=certificates / "ca.pem")
    for path in ("/overview", "/config", "/taskmanagers", *(f"/jobs/{job.id}{path}" for path in MONITORING)):
        reply = request(manager.url + path, headers={"Authorization": "Bearer " + token}, tls=tls)
        assert reply.status == 200
        seen.append(reply.text)
    seen += [file.read_text() for each in (*cluster.hosts.started, *user.started) for file in (each.out, each.err)]
    assert not [text for text in seen if secret in text or token in text]
