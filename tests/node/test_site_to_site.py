"""Jobs that send to each other over site-to-site, embedded and on a cluster."""

import gzip
import json
import os
import random
import signal
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from cluster import Cluster, Gateway, Job, Node, User, connect, poll_until, request, reserve_address
from driver import BUILD, SOURCE, STREAMING, Running, Weir, Words, rows_in

PORT_JOB = BUILD / "tests/port_job.so"
QUICKLY = ("-D", "execution.checkpointing.interval=50ms")


@pytest.fixture
def address() -> Iterator[str]:
    with ExitStack() as cleanup:
        yield reserve_address(cleanup)


def table(name: str, columns: str, **options: str) -> str:
    pairs = ", ".join(f"'{key.replace('_', '-')}' = '{value}'" for key, value in options.items())
    return f"CREATE TABLE {name} ({columns}) WITH ({pairs});\n"


def port(name: str, columns: str, **options: str) -> str:
    return table(name, columns, **{"connector": "site-to-site", "port": "in", "format": "json", **options})


def files(name: str, columns: str, path: str = "out") -> str:
    return table(name, columns, connector="filesystem", path=path, format="json")


def is_listening(address: str) -> bool:
    with suppress(OSError), connect(address):
        return True
    return False


def serve(weir: Weir, address: str, script: str, *options: str) -> Running:
    weir.write("server.sql", script)
    return weir.start("run", "server.sql", *options).wait_until(lambda: is_listening(address))


def send(weir: Weir, address: str, content: bytes, *options: str) -> None:
    (weir.folder / "packet").write_bytes(content)
    weir.run("site-to-site", "send", f"http://{address}", "in", "packet", *options).expect(0)


def fetch(weir: Weir, address: str, count: int) -> list[dict[str, object]]:
    packets = []

    def has_all() -> bool:
        out = weir.run("site-to-site", "receive", f"http://{address}", "out", "--json").expect(0).out
        packets.extend(map(json.loads, out.splitlines()))
        return len(packets) >= count

    poll_until(has_all)
    return packets


@pytest.mark.parametrize(("transport", "form"), [("raw", "json"), ("http", "csv")])
def test_rows_and_attributes_from_job_to_job(weir: Weir, address: str, transport: str, form: str) -> None:
    rows = [{"id": number, "note": f'=é,\n"{number}', "shop": f"shop {number // 400}"} for number in range(1000)]
    weir.write("rows.json", "".join(json.dumps(row) + "\n" for row in rows))
    columns = "id INT, note STRING, shop STRING"
    serve(
        weir,
        address,
        port("orders", "id INT, note STRING, attributes MAP<STRING, STRING> METADATA", listen=address, format=form)
        + files("copy", columns + ", records STRING")
        + "INSERT INTO copy SELECT id, note, attributes['shop'], attributes['record.count'] FROM orders WHERE id >= 0",
    )
    remote = {"url": f"http://{address}/nifi", "transport": transport, "format": form, "compression": "true"}
    weir.write(
        "client.sql",
        files("source", columns, "rows.json")
        + port("remote", columns + " METADATA FROM 'attributes.shop'", **remote)
        + "INSERT INTO remote SELECT * FROM source",
    )
    weir.run("run", "client.sql", "-p", "1").expect(0, "1,000 out")
    poll_until(lambda: len(rows_in(weir.out)) >= len(rows))
    arrived = sorted(rows_in(weir.out), key=lambda row: row["id"])
    assert {row.pop("records") for row in arrived} == {"400", "200"}
    assert arrived == rows
    weir.run("run", "client.sql", "-p", "1").expect(0, "nothing to do")


def test_a_change_log_is_fetched_in_order(weir: Weir, address: str) -> None:
    weir.write("rows.json", "".join(json.dumps({"k": number % 3}) + "\n" for number in range(3000)))
    changes = {"format": "debezium-json", "port": "out"}
    counts = "k INT, n BIGINT"
    server = serve(
        weir,
        address,
        files("source", "k INT", "rows.json")
        + port("counts", counts, listen=address, packet_size="200b", **changes)
        + "INSERT INTO counts SELECT k, COUNT(*) FROM source GROUP BY k",
        *("-p", "3", "-D", "execution.runtime-mode=streaming", "-D", "weir.batch-size=50"),
    )
    weir.write(
        "client.sql",
        port("counts", counts, url=f"http://{address}", **changes, **{"batch.count": "7"})
        + table("copy", counts, connector="filesystem", path="out", format="debezium-json")
        + "INSERT INTO copy SELECT * FROM counts",
    )
    client = weir.start("run", "client.sql", "-p", "3")
    server.wait().expect(0)  # only when all is fetched
    client.stop().expect(0)
    held: dict[int, int] = {}
    for file in sorted(weir.out.glob("part-*"), key=lambda path: int(path.name.split("-")[2])):
        for change in map(json.loads, file.read_text().splitlines()):
            if change["before"]:
                assert held.pop(change["before"]["k"]) == change["before"]["n"]
            else:
                assert held.setdefault(change["after"]["k"], change["after"]["n"]) == change["after"]["n"]
    assert held == {0: 1000, 1: 1000, 2: 1000}


def test_what_cannot_be_used_is_confirmed_and_kept(weir: Weir, address: str) -> None:
    script = (
        port("numbers", "n INT", listen=address) + files("copy", "n INT") + "INSERT INTO copy SELECT * FROM numbers"
    )
    server = serve(weir, address, script)
    send(weir, address, b'{"n": 1}\n{"n": "two"}\n{"n": 3}', "--attribute", "from=a")
    send(weir, address, gzip.compress(b'\xef\xbb\xbf[{"n": 4},\r\n{"n": 5}]'))
    send(weir, address, '{"n": 6}'.encode("utf-16-le"))
    server.wait_for_message("dead letters").stop().expect(0, "2 bad")
    assert sorted(row["n"] for row in rows_in(weir.out)) == [1, 3, 4, 5]
    whole, record = sorted(rows_in(weir.state), key=lambda letter: letter["line"])
    assert (record["raw"], record["line"], record["field"]) == ('{"n": "two"}', 2, "n")
    assert json.loads(record["source"])["from"] == "a"
    assert whole["raw"].encode().decode("utf-16-le") == '{"n": 6}'
    assert "UTF-16" in whole["error"]


def test_what_is_confirmed_outlives_a_job_that_only_prints(weir: Weir, address: str) -> None:
    script = port("numbers", "n INT", listen=address) + "SELECT SUM(n) FROM numbers"
    never = ("-D", "execution.checkpointing.interval=1h")
    server = serve(weir, address, script, *never)
    send(weir, address, b'{"n": 1200}')
    server.kill()
    server = serve(weir, address, script, *never)
    send(weir, address, b'{"n": 34}')
    assert "1234" in server.stop().expect(0).out


def test_windows_close_although_most_subtasks_get_no_packet(weir: Weir, address: str) -> None:
    script = (
        port("ticks", "t TIMESTAMP(3), WATERMARK FOR t AS t", listen=address)
        + files("counts", "n BIGINT")
        + "INSERT INTO counts SELECT COUNT(*) FROM TUMBLE(TABLE ticks, DESCRIPTOR(t), INTERVAL '1' HOUR) "
        "GROUP BY window_start, window_end"
    )
    server = serve(weir, address, script, "-p", "4", "-D", "table.exec.source.idle-timeout=1h")
    for hour in range(3):
        send(weir, address, f'{{"t": "2024-01-01 0{hour}:30:00"}}\n'.encode() * (hour + 1))
        poll_until(lambda: len(rows_in(weir.out)) == hour)  # noqa: B023
    server.stop().expect(0, "0 late")
    assert rows_in(weir.out) == [{"n": 1}, {"n": 2}]


def test_an_output_port_keeps_its_queue_through_a_stop_and_a_rescale(weir: Weir, address: str) -> None:
    def start(*options: str) -> Running:
        running = weir.start("run", PORT_JOB, *options, "--", "--echo", address)
        return running.wait_until(lambda: is_listening(address))

    server = start("-p", "3")
    for content in (b"one", b"two", b"three"):
        send(weir, address, content)
    server.stop().expect(0, "stopped")
    start("-p", "2", "--resume")
    packets = fetch(weir, address, 6)
    assert Counter(packet["content"] for packet in packets) == {"one": 2, "two": 2, "three": 2}
    attributes = [packet["attributes"] for packet in packets]
    assert [len({each[name] for each in attributes}) for name in ("uuid", "weir.source.uuid", "echoed")] == [6, 3, 1]


def example(address: str) -> str:
    return (SOURCE / "examples/site_to_site.sql").read_text().replace("127.0.0.1:9090", address)


def test_inspect_shows_the_queue_of_an_output_port(weir: Weir, address: str) -> None:
    server = serve(weir, address, example(address), "-p", "1")
    send(weir, address, b'{"id": 31415, "amount": 500}')
    shown = weir.run("inspect", server.stop().expect(0).savepoint(), "--entries", "5").expect(0).out
    assert "awaited shipments (deliveries): 0 entries" in shown
    assert "31415" in shown


def test_a_file_stands_in_for_a_port(weir: Weir, address: str) -> None:
    weir.write("job.sql", example(address))
    weir.write("sample", "".join(json.dumps({"id": number, "amount": number}) + "\n" for number in range(300)))
    ended = weir.run("simulate", "job.sql", "--stand-in", "orders=sample", "--seeds", "10").expect(0)
    assert "10 passed, 0 failed" in ended.out


def test_a_full_output_port_holds_up_no_savepoint_or_rescale(cluster: Cluster, weir: Weir, address: str) -> None:
    cluster.job_manager()
    cluster.task_managers(2)
    user = cluster.user()
    rows = 3000  # of 50 kB each, so more than twice what the queue holds
    user.write("numbers.json", "".join(json.dumps({"n": number}) + "\n" for number in range(rows)))
    user.write(
        "job.sql",
        files("numbers", "n INT", "numbers.json")
        + port("offered", "line STRING", listen=address, port="out", format="raw")
        + "INSERT INTO offered SELECT RPAD(CAST(n AS STRING), 50000, ' ') FROM numbers",
    )
    job = user.submit(["run", "job.sql", "-p", "1", "-D", "weir.batch-size=8", *STREAMING, *QUICKLY])
    job.wait_until(lambda view: any("the queue is full" in trouble for trouble in view["troubles"]))
    user.run("savepoint", job.id).expect(0)
    user.run("rescale", job.id, "-p", "2").expect(0)
    poll_until(lambda: is_listening(address))
    numbers = [int(str(packet["content"])) for packet in fetch(weir, address, rows)]
    assert sorted(numbers) == list(range(rows))
    job.wait_for("FINISHED")


def test_an_input_port_says_that_it_is_full_while_the_output_port_is(weir: Weir, address: str) -> None:
    script = (
        port("numbers", "n INT", listen=address)
        + port("offered", "line STRING", listen=address, port="out", format="raw")
        + "INSERT INTO offered SELECT RPAD('', n, ' ') FROM numbers"
    )
    serve(weir, address, script, "-p", "1")
    rows = 1400
    send(weir, address, b'{"n": 50000}\n' * rows)
    weir.write("one", '{"n": 1}')
    words = ("site-to-site", "send", f"http://{address}", "in", "one", "--timeout", "500ms")
    poll_until(lambda: "the port is full" in weir.run(*words).expect(1).err)
    fetch(weir, address, rows)
    send(weir, address, b'{"n": 2}')


def test_wrong_tables_are_refused_by_name(weir: Weir) -> None:
    for columns, options, phrase in [
        ("n INT", {}, "either 'url'"),
        ("n INT", {"listen": "0.0.0.0:9"}, "TLS"),
        ("n INT", {"listen": "127.0.0.1:9", "transport": "http"}, "no option 'transport'"),
        ("n INT, a STRING METADATA FROM 'attributes'", {"listen": "127.0.0.1:9"}, "MAP<STRING, STRING>"),
    ]:
        weir.write("wrong.sql", port("t", columns, **options) + "SELECT * FROM t")
        weir.run("explain", "wrong.sql").expect(2, phrase)


def test_the_example_answers_orders(weir: Weir, address: str) -> None:
    serve(weir, address, example(address))
    send(weir, address, b'{"id": 1, "amount": 5}\n{"id": 2, "amount": 500}\n')
    [packet] = fetch(weir, address, 1)
    assert json.loads(packet["content"]) == {"id": 2, "amount": 500, "file": "packet"}


def receivers(cluster: Cluster, address: str, *names: str) -> tuple[User, Job]:
    cluster.job_manager()
    for name in names:
        cluster.task_manager(1, wrapper=("env", f"TEST_NODE={name}"))
    user = cluster.user()
    job = user.submit(["run", PORT_JOB, "-p", "3", "--", "--listen", address, "--output", "out"])
    job.wait_for("RUNNING")
    poll_until(lambda: is_listening(address) and len(peers_at(address)) == 3)
    return user, job


def peers_at(address: str) -> list[object]:
    version = {"x-nifi-site-to-site-protocol-version": "1"}
    return list(json.loads(request(f"http://{address}/nifi-api/site-to-site/peers", headers=version).text)["peers"])


def sender(address: str, count: int, rate: int, *more: str) -> Words:
    arguments = ("--url", f"http://{address}", "--count", str(count), "--rate", str(rate), *more)
    return ["run", PORT_JOB, "-p", "1", *QUICKLY, "--", *arguments]


def check_each_arrives_once(folder: Path, count: int) -> None:
    poll_until(lambda: len(rows_in(folder)) >= count)
    assert sorted(row["number"] for row in rows_in(folder)) == list(range(count))


def test_load_shifts_from_a_slow_node(cluster: Cluster, weir: Weir, address: str) -> None:
    user, _ = receivers(cluster, address, "a", "slow", "b")
    weir.run(*sender(address, 9000, 1_000_000)).expect(0)
    check_each_arrives_once(user.out, 9000)
    load = Counter(row["node"] for row in rows_in(user.out))
    assert 0 < load["slow"] < 0.7 * min(load["a"], load["b"]), load


@pytest.mark.parametrize("transport", [(), ("--http",)])
def test_each_record_arrives_once_through_kills(
    cluster: Cluster, weir: Weir, address: str, transport: tuple[str, ...]
) -> None:
    user, job = receivers(cluster, address, "a", "b", "c", "spare")
    # The address that the sender is given answers only at first.
    first_configured = Gateway(cluster, address)
    count, chance = 12_000, random.Random(len(transport))
    command = sender(first_configured.outside, count, 1500, "--transactions", "3", *transport)
    running = weir.start(*command)

    def wait_for_progress() -> None:
        before = len(rows_in(user.out))
        poll_until(lambda: running.process.poll() is not None or len(rows_in(user.out)) > before)

    def kill(node: Node) -> None:
        node.kill()
        cluster.restart(node)

    wait_for_progress()
    first_configured.close()
    for fault in chance.sample(["sender", "node", "worker"] * 3, 9):
        job.wait_for("RUNNING")
        victim = chance.choice(job.nodes())
        if fault == "sender":
            running.kill()
            running = weir.start(*command)
        elif fault == "node":
            kill(victim)
        else:
            for worker in victim.workers():
                os.kill(worker, signal.SIGKILL)
        wait_for_progress()
    running.wait().expect(0)
    check_each_arrives_once(user.out, count)
    assert job.get()["restarts"] >= 3


def test_transmission_stops_and_starts(cluster: Cluster, weir: Weir, address: str) -> None:
    cluster.job_manager()
    [node] = cluster.task_managers(1)
    user = cluster.user()
    job = user.submit(sender(address, 10**9, 500))
    job.wait_until(lambda view: any(address in trouble for trouble in view["troubles"]))
    assert address in user.run("status", job.id).expect(0).out

    weir.start("run", PORT_JOB, "-p", "1", "--", "--listen", address, "--output", "out")
    job.wait_until(lambda view: rows_in(weir.out) and not view["troubles"])
    assert any("works again" in event["message"] for event in job.get("/events")["events"])

    def metric(name: str) -> float:
        samples = json.loads(cluster.ask_leader(f"/jobs/{job.id}/metrics")[1].text)
        return sum(sample["value"] for sample in samples if sample["id"] == name)

    poll_until(lambda: metric("site_to_site_packets") > 0)
    user.run("transmission", "stop", job.id).expect(0, "stopped transmitting")
    os.kill(node.workers()[0], signal.SIGKILL)
    job.wait_until(lambda view: view["restarts"] == 1 and view["state"] == "RUNNING")
    job.progress().progress()
    assert (job.get()["transmitting"], metric("site_to_site_packets")) == (False, 0)
    poll_until(lambda: metric("outbox_bytes") > 0)

    assert request(f"{cluster.urls()[0]}/jobs/{job.id}/transmission/start", "POST").status == 202
    poll_until(lambda: metric("site_to_site_packets") > 0)
    user.run("stop", job.id).expect(0)
    check_each_arrives_once(weir.out, job.get()["counters"]["records-out"])
