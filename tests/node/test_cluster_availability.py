"""JobManagers that die, freeze and come back, with a real ZooKeeper and without."""

import signal

import pytest

import model
from cluster import EVENTS, Cluster, Gateway, Node, ZooKeeper, poll_until, request
from driver import copy, lines_in, stateful


def start(cluster: Cluster, zookeeper: ZooKeeper, session_timeout: str, *leaders_options: str) -> tuple[Node, Node]:
    """Returns the leader and its standby."""
    cluster.use(zookeeper, session_timeout)
    leader = cluster.restartable_job_manager(*leaders_options)
    leader.wait_for_message("this JobManager leads")
    standby = cluster.restartable_job_manager()
    standby.wait_for_message("standing by")
    cluster.task_managers(2, 2)
    return leader, standby


def test_a_standby_redirects_and_takes_over_at_sigterm(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    leader, standby = start(cluster, zookeeper, "2min")
    reply = request(standby.url + "/jobs/overview")
    assert (reply.status, reply.location) == (307, leader.url + "/jobs/overview")
    user = cluster.user()
    user.urls = [standby.url]
    lines = user.write_lines()
    job = user.submit(copy("-p", "4")).progress()
    leader.stop(signal.SIGTERM).expect(0)
    user.run("savepoint", job.id).expect(0)
    job.finish()
    assert lines_in(user.out) == lines


def test_an_attached_client_follows_its_job_through_two_leader_kills(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    start(cluster, zookeeper, "2s")
    user = cluster.user()
    events = model.write_events(user, EVENTS)
    user.crawl(True)
    running, job = user.attach(stateful("-p", "4"))
    for _ in range(2):
        before = job.progress().get("/checkpoints")["latest"]["completed"]["id"]
        victim = cluster.leader()
        victim.kill()
        assert [each["jid"] for each in user.json("list")["jobs"]] == [job.id]
        assert job.progress().get("/checkpoints")["latest"]["restored"]["id"] >= before
        cluster.restart(victim)
    job.finish()
    running.wait().expect(0, "a new JobManager has taken over", f"finished: {EVENTS + 1:,} records in")
    model.check_results(user, events)


def test_a_frozen_leader_that_wakes_changes_nothing(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    start(cluster, zookeeper, "2s")
    user = cluster.user()
    events = model.write_events(user, EVENTS)
    job = user.submit(stateful("-p", "4")).progress()
    old = cluster.leader()
    old.freeze()
    cluster.nodes.remove(old)  # so that nothing waits for its answers
    job.progress()
    old.wake()
    assert request(f"{old.url}/jobs/{job.id}?mode=cancel", "PATCH").status in (307, 503)
    poll_until(lambda: request(old.url + "/overview").status == 307)
    job.progress()

    cluster.leader().stop(signal.SIGTERM).expect(0)
    cluster.nodes.append(old)
    job.progress().finish()
    model.check_results(user, events)


def test_a_leader_that_has_not_heard_of_its_end_misleads_no_client(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    gateway = Gateway(cluster, zookeeper.address)
    old, new = start(cluster, zookeeper, "2s", "-D", f"high-availability.zookeeper.quorum={gateway.outside}")
    poll_until(lambda: request(f"{old.url}/jobs/{'0' * 32}").status == 404)
    user = cluster.user()
    lines = user.write_lines()
    user.crawl(True)
    running, job = user.attach(copy("-p", "2"))
    job.progress()
    gateway.is_cut = True
    cluster.nodes.remove(old)
    new.wait_for_message("this JobManager leads")
    job.progress().finish()
    running.wait().expect(0, "finished")
    assert lines_in(user.out) == lines

    user.urls = [new.url]
    later = user.submit(copy("-p", "2", output="later"))
    assert request(f"{old.url}/jobs/{later.id}").status == 503
    user.urls = [old.url, new.url]
    user.run("cancel", later.id).expect(0)
    assert "no longer leads" not in old.log()


def test_jobs_survive_a_restart_of_everything(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    start(cluster, zookeeper, "2s")
    user, earlier = cluster.user(), cluster.user()
    earlier.write_lines(count=10)
    done = earlier.submit(copy())
    done.finish()
    events = model.write_events(user, EVENTS)
    job = user.submit(stateful("-p", "4")).progress()
    user.run("rescale", job.id, "-p", "3").expect(0)
    user.job.unlink()
    for node in cluster.nodes:
        node.kill()
    zookeeper.kill()
    for node in cluster.nodes[::-1]:
        cluster.restart(node)
    zookeeper.start()
    assert job.progress().parallelism() == 3
    job.finish()
    assert done.get()["state"] == "FINISHED"
    model.check_results(user, events)


def test_a_zookeeper_restart_does_not_restart_jobs(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    # A client whose connection gets no answer waits for two thirds of this, which must be within the test's patience.
    leader, _ = start(cluster, zookeeper, "1min")
    user = cluster.user()
    events = model.write_events(user, EVENTS)
    job = user.submit(stateful("-p", "4")).progress()
    zookeeper.kill()
    job.progress()
    zookeeper.start()
    assert job.finish()["restarts"] == 0
    assert "no longer leads" not in leader.log()
    model.check_results(user, events)


def test_a_submission_waits_for_zookeeper(cluster: Cluster, zookeeper: ZooKeeper) -> None:
    start(cluster, zookeeper, "2min")
    user = cluster.user()
    user.urls = [cluster.leader().url]
    lines = user.write_lines(count=100)
    zookeeper.kill()
    try:
        running = user.start(*copy()).wait_for_message("waiting up to")
    finally:
        zookeeper.start()
    running.wait().expect(0, "finished")
    assert lines_in(user.out) == lines


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_lone_job_manager_recovers_its_jobs(cluster: Cluster, number: int) -> None:
    manager = cluster.restartable_job_manager()
    cluster.task_managers(2, 2)
    user, waiter = cluster.user(), cluster.user()
    events, lines = model.write_events(user, EVENTS), waiter.write_lines(count=100)
    user.crawl(True)
    running, job = user.attach(stateful("-p", "4"))
    job.progress()
    waiting = waiter.submit(copy("-p", "4"))
    manager.stop(number)
    cluster.restart(manager)
    job.progress().finish()
    running.wait().expect(0)
    waiting.finish()
    model.check_results(user, events)
    assert lines_in(waiter.out) == lines
