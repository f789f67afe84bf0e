"""What a monitoring system sees: Prometheus's metrics, the health paths and the log."""

import json
import re
from contextlib import ExitStack

from prometheus_client.parser import text_string_to_metric_families

from cluster import ANY_PORT, Cluster, User, ZooKeeper, poll_until, request, reserve_address
from driver import Weir
from test_diagnosis import staged

SPLITS = 'no"rth\\ 1 5;south 70'
MEASURE = 'measure "it"'


def total(url: str, name: str, **labels: str) -> float | None:
    reply = request(url + "/metrics")
    assert reply.status == 200, reply.text
    families = list(text_string_to_metric_families(reply.text))
    assert len({family.name for family in families}) == len(families)
    samples = [sample for family in families for sample in family.samples]
    assert len({(sample.name, *sorted(sample.labels.items())) for sample in samples}) == len(samples)
    values = [sample.value for sample in samples if sample.name == name and labels.items() <= sample.labels.items()]
    return sum(values) if values else None


def test_metrics_hold_the_runtimes_figures_and_the_users_own(user: User) -> None:
    job = user.submit(staged("metrics", splits=SPLITS))
    [url] = user.cluster.urls()
    expected = [
        (9, "weir_cluster_slots", {}),
        (7, "weir_cluster_free_slots", {}),
        (1, "weir_job_state", {"job_id": job.id, "job_name": "staged_job", "state": "RUNNING"}),
        (3, "weir_job_records_in_total", {}),
        (3, "weir_operator_rows_in_total", {"operator": MEASURE}),
        (3, "weir_readings_seen_total", {"operator": "sieve"}),
        (2, "weir_by_sensor_total", {"sensor": 'no"rth\\', "operator": MEASURE}),
        (1, "weir_reading_minutes_bucket", {"le": "1"}),
        (2, "weir_reading_minutes_bucket", {"le": "10"}),
        (3, "weir_reading_minutes_bucket", {"le": "+Inf"}),
        (76, "weir_reading_minutes_sum", {}),
        (299.999, "weir_operator_watermark_seconds", {"operator": MEASURE, "subtask": "0"}),
    ]

    def wrong() -> list[object]:
        return [(name, seen) for value, name, labels in expected if (seen := total(url, name, **labels)) != value]

    poll_until(lambda: not wrong(), wrong)
    assert total(url, "weir_last_minute") in (5, 70, 75)


def test_only_the_leader_has_the_jobs_metrics(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    cluster.options = (
        *("-D", "high-availability.type=zookeeper", "-D", f"high-availability.zookeeper.quorum={zookeeper.address}"),
        *("-D", f"high-availability.storageDir={cluster.root}/ha"),
    )
    urls = [cluster.job_manager().url for _ in range(2)]
    poll_until(lambda: all(request(url + "/ready").status == 200 for url in urls))
    leader = cluster.leader().url
    for url in urls:
        assert total(url, "weir_cluster_leader") == (url == leader)
        assert total(url, "weir_cluster_taskmanagers") == (0 if url == leader else None)


def test_a_task_manager_is_ready_while_it_has_a_leader(cluster: Cluster) -> None:
    with ExitStack() as cleanup:
        leader, health = reserve_address(cleanup), reserve_address(cleanup)
        cluster.node("--join", leader, "--http", health)
        assert request(f"http://{health}/health").status == 200
        assert request(f"http://{health}/ready")[:2] == (503, '{"errors":["this node has not joined a leader"]}\n')
        job_manager = cluster.job_manager(listen=leader)
        poll_until(lambda: request(f"http://{health}/ready").status == 200)
        job_manager.kill()
        poll_until(lambda: request(f"http://{health}/ready").status == 503)


def test_a_nodes_text_log_names_the_job_and_the_operator_on_each_line(user: User) -> None:
    job = user.submit(staged("metrics", splits="south 1"))
    head = rf"(?m)^\d{{4}}-\d\d-\d\dT[\d:]{{8}}\.\d{{3}}Z INFO  job={job.id} "
    line = f"{head}operator='{MEASURE}' "
    poll_until(
        lambda: any(re.search(f"{line}saw south\n{line[4:]}at last$", node.log()) for node in user.cluster.nodes)
    )
    assert re.search(f"{head}the job staged_job is submitted$", user.cluster.nodes[0].log())


def test_every_line_of_a_json_log_is_json(weir: Weir) -> None:
    node = weir.start("node", "--listen", ANY_PORT, "--http", ANY_PORT, "-D", "log.format=json", "-D", "web.x=1")
    node.wait_for_message("joined the JobManager")
    [url] = re.findall(r'--cluster ([^"]+)', node.err.read_text())
    splits = "s\udcff\x1b 1"
    job = weir.run(*staged("metrics", "--cluster", url, "--detach", parallelism=1, splits=splits)).expect(0).out.strip()
    embedded = weir.start(*staged("metrics", "-D", "log.format=json", splits=splits + " 2"))
    for running, name in ((node, job), (embedded, "staged_job")):
        running.wait_for_message("at last")
        lines = [json.loads(line) for line in running.stop().err.splitlines()]
        seen = {"level": "INFO", "job": name, "operator": MEASURE, "message": "saw s\ufffd\x1b\nat last"}
        assert any(seen.items() <= line.items() for line in lines)
        assert all(line.keys() == {"time", *seen} for line in lines)


def test_a_failure_is_logged_at_every_level(weir: Weir, user: User) -> None:
    for runner in (weir, user):
        runner.write("numbers.csv", "n\n0\n")
        runner.write("divide.sql", "SELECT 1 / n FROM 'numbers.csv';")
        runner.run("run", "divide.sql", "-D", "log.level=error").expect(1, "division by zero")
