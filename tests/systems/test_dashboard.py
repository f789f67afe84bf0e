"""The dashboard in Chromium, against real nodes. No test may cause a console error or a request to another origin."""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import pytest
from selenium.webdriver.common.keys import Keys

from browser import Browser
from cluster import ANY_PORT, Cluster, Job, User, ZooKeeper, poll_until, reserve_address
from driver import BUILD, Weir, rows_in
from test_cluster_availability import start as start_with_standby
from test_cluster_security import make_certificates

LIBRARY = BUILD / "tests/dashboard_job.so"
MARKUP = '<img src=x onerror="alert(1)"><b>&amp;'
CLICKS = """CREATE TABLE clicks (page INT, ts TIMESTAMP(3), WATERMARK FOR ts AS ts)
WITH ('connector' = 'datagen', 'rows-per-second' = '200', 'fields.page.min' = '1', 'fields.page.max' = '9');
"""
COUNTS = (
    CLICKS + "CREATE TABLE counts WITH ('connector' = 'blackhole') AS SELECT page, COUNT(*) AS n "
    "FROM TUMBLE(TABLE clicks, DESCRIPTOR(ts), INTERVAL '1' DAY) GROUP BY window_start, window_end, page;"
)
REFUSED = "net::ERR_"  # how the console reports a server that is gone


@pytest.fixture(scope="module")
def browser() -> Iterator[Browser]:
    made = Browser()
    yield made
    made.driver.quit()


@pytest.fixture
def page(browser: Browser, cluster: Cluster) -> Iterator[Browser]:
    """It is left before the cluster ends."""
    yield browser
    assert browser.leave() == ([], [])


@pytest.fixture
def user(cluster: Cluster) -> User:
    cluster.node("--listen", ANY_PORT, "--http", ANY_PORT, "--slots", "4")
    return cluster.user()


def submit(user: User, script: str, parallelism: int = 2, name: str = "job") -> Job:
    user.write(f"{name}.sql", script)
    return user.submit(("run", f"{name}.sql", "-p", str(parallelism)))


def open_job(page: Browser, job: Job, tab: str = "") -> Browser:
    return page.open(job.user.cluster.leader().url, f"jobs/{job.id}/{tab}")


def run_sql(page: Browser, script: str) -> Browser:
    editor = page.one(".editor textarea")
    page.paste(editor, script)
    editor.send_keys(Keys.CONTROL, Keys.ENTER)
    return page


def shown_savepoint(page: Browser) -> Path:
    return Path(page.one(".notice.good code").text)


def states(cluster: Cluster) -> list[str]:
    return [job["state"] for job in cluster.get("/jobs/overview")["jobs"]]


def test_nodes_slots_and_a_job_that_lacks_some(page: Browser, cluster: Cluster) -> None:
    manager = cluster.job_manager()
    page.open(manager.url).see("No job is running", f"The leader is {manager.url}")
    page.click("Nodes").see("No TaskManager has joined")
    worker = cluster.task_manager(3)
    submit(cluster.user(), COUNTS).wait_for("RUNNING")
    page.wait_until(lambda: [row["Slots in use"] for row in page.rows("TaskManagers")] == ["2 of 3"])
    assert page.rows("TaskManagers")[0]["Address"] == worker.address
    waiting = submit(cluster.user(), COUNTS, 9, "greedy").wait_until(lambda job: job["missing-slots"])
    sentence = waiting["diagnosis"][0]["text"]
    page.click("Jobs").see(sentence).click("greedy").see("Missing slots", sentence)
    page.click("Cancel").click("Cancel the job").see("Cancelled")
    assert states(cluster) == ["RUNNING", "CANCELED"]


def test_the_graph_has_live_figures_for_each_operator_and_subtask(page: Browser, user: User) -> None:
    job = submit(user, COUNTS)
    open_job(page, job).wait_until(lambda: any(re.match("[1-9]", row["State"]) for row in page.rows("Operators")))
    page.click("clicks").wait_until(lambda: page.rows("Operators")[2]["Operator"].startswith("Subtask"))
    assert len(page.all(".chain")) == len(job.get()["vertices"])
    assert [edge.text for edge in page.all(".edge text")] == ["hash"]
    source, first, second, *rest = page.rows("Operators")
    assert [first["Operator"][:9], second["Operator"][:9]] == ["Subtask 0", "Subtask 1"]
    assert int(source["Rows out"].replace(",", "")) == sum(
        int(row["Rows out"].replace(",", "")) for row in (first, second)
    )
    assert any(re.fullmatch(r"[\d :-]{8,}", row["Watermark"]) for row in rest)

    # The keyboard selects, and keeps its place while the figures change.
    last = page.all(".operator")[-1]
    last.send_keys(Keys.ENTER)
    page.wait_until(lambda: page.rows("Operators")[-1]["Operator"].startswith("Subtask 1"))
    line = page.one(".plot .line").get_attribute("d")
    page.wait_until(lambda: page.one(".plot .line").get_attribute("d").count("L") > line.count("L"))
    assert page.driver.switch_to.active_element == last
    assert {url.rpartition("/")[2] for url in page.requests() if "/dashboard/" not in url} <= {
        "",
        "config",
        job.id,
        "vitals",
    }


def test_a_wide_graph_has_no_overlap_and_no_edge_through_a_box(page: Browser, user: User) -> None:
    counts = "JOIN (SELECT COUNT(*) AS n FROM clicks WHERE page > {0} GROUP BY page) t{0} ON t{0}.n = c.page + {0}"
    query = f"SELECT c.page FROM clicks c {' '.join(map(counts.format, range(6)))} WHERE c.page > 99"
    job = submit(user, f"{CLICKS}CREATE TABLE {'long_name_' * 30} WITH ('connector' = 'blackhole') AS {query}")
    vertices = job.wait_for("RUNNING")["vertices"]
    open_job(page, job).wait_until(lambda: len(page.all(".chain")) == len(vertices) > 12)
    page.click("Show the whole graph")
    drawing = page.driver.execute_script("""
        const box = (element) => element.getBoundingClientRect().toJSON();
        const samples = [...document.querySelectorAll(".edge path:first-child")].flatMap((path) =>
          Array.from({ length: 49 }, (_, step) => path.getPointAtLength((path.getTotalLength() * (step + 1)) / 50))
            .map((point) => ({ ...DOMPoint.fromPoint(point).matrixTransform(path.getScreenCTM()).toJSON() })));
        return [box(document.querySelector(".graph")), [...document.querySelectorAll(".chain")].map(box), samples];""")
    frame, boxes, samples = drawing

    def holds(box: dict[str, float], x: float, y: float) -> bool:
        return box["left"] < x < box["right"] and box["top"] < y < box["bottom"]

    for one, other in itertools.combinations(boxes, 2):
        assert one["left"] != other["left"] or one["bottom"] < other["top"] or other["bottom"] < one["top"]
    assert all(holds(frame, box["left"], box["top"]) and holds(frame, box["right"], box["bottom"]) for box in boxes)
    assert not any(holds(box, point["x"], point["y"]) for box in boxes for point in samples)
    assert page.driver.execute_script("return document.documentElement.scrollWidth <= innerWidth")


def test_savepoint_rescale_and_stop(page: Browser, user: User) -> None:
    page.expected_errors = ["status of 400"]
    job = submit(user, COUNTS)
    job.wait_for("RUNNING")
    open_job(page, job, "checkpoints").click("Savepoint").fill(folder="relative").click("Take a savepoint")
    page.see("Could not take a savepoint", "must be an absolute path")
    page.click("Savepoint").fill(folder=user.folder / "kept").click("Take a savepoint").see("Savepoint taken")
    assert shown_savepoint(page).parent == user.folder / "kept"
    page.wait_until(
        lambda: ("Savepoint", str(shown_savepoint(page)))
        in [(row["Kind"], row["Path"]) for row in page.rows("History")]
    )

    page.click("Rescale").fill(parallelism=3).click("Rescale the job").see("Rescaled")
    assert job.parallelism() == 3
    job.wait_for("RUNNING")

    page.click("Cancel").click("Back").click("Stop").click("Stop the job").see("Stopped", "Finished")
    assert (shown_savepoint(page) / "_metadata").exists()
    assert job.get()["savepoint"] == str(shown_savepoint(page))


def test_an_uploaded_jobs_texts_stay_text(page: Browser, user: User, cluster: Cluster) -> None:
    page.open(cluster.leader().url, "submit").fill(file=LIBRARY)
    page.one("form button.primary").click()
    page.see("The job failed", "--text")
    page.fill(
        name=MARKUP,
        arguments=f"--text\n{MARKUP}",
        parallelism=2,
        folder=user.folder,
        options="restart-strategy.exponential-delay.initial-backoff = 1ms",
    )
    page.one("form button.primary").click()

    def has_it_as_text(selector: str) -> None:
        page.wait_until(lambda: any(MARKUP in found.get_attribute("textContent") for found in page.all(selector)))
        assert page.all("main img, main b") == []

    has_it_as_text("h1")
    has_it_as_text(".operator")
    assert page.driver.title == f"{MARKUP} · Weir"
    job = Job(user, page.driver.current_url.rpartition("/")[2])
    assert job.parallelism() == 2
    page.click("Metrics").click("last_digit").see("Distribution", "≤ 8")
    assert {row["Metric"]: row["Labels"] for row in page.rows("Metrics")} == {
        "seen": f"text={MARKUP}",
        "last_digit": "",
    }
    user.write("trip", "")
    job.wait_until(lambda job: job["restarts"])
    page.click("Exceptions")
    has_it_as_text(".failure pre")
    page.click("Jobs")
    has_it_as_text(".job-name")


def test_an_uploaded_script_follows_the_rerun_rules(page: Browser, user: User, cluster: Cluster) -> None:
    user.write(
        "two.sql",
        "CREATE TABLE t WITH ('connector' = 'filesystem', 'path' = 'out', 'format' = 'json') AS SELECT 2 AS n",
    )
    for name, output, outcome in (
        ("first", "Stop", "Finished"),
        ("second", "Stop", "--append"),
        ("second", "Add", "Finished"),
    ):
        page.open(cluster.leader().url, "submit")
        page.fill(file=user.folder / "two.sql", name=name, folder=user.folder, output=output, parallelism=1)
        page.one("form button.primary").click()
        page.wait_until(lambda outcome=outcome: any(outcome in found.text for found in page.all("h1, .notice.bad")))
    assert rows_in(user.out) == [{"n": 2}] * 2


def test_the_editor_shows_rows_and_errors_and_ends_its_queries(page: Browser, user: User, cluster: Cluster) -> None:
    page.expected_errors = ["status of 409"]  # a query may end just before the next one would cancel it
    page.open(cluster.leader().url, "sql").fill(parallelism=1)
    run_sql(page, CLICKS + "SELECT paeg FROM clicks").see("there is no column 'paeg'; did you mean 'page'?")
    assert page.one(".gutter .wrong").text == "3"

    run_sql(
        page,
        f"SELECT k AS `<b>`, COUNT(*) AS n FROM (VALUES ('{MARKUP}'), ('a | b'), ('a | b'), ('é')) AS t(k) GROUP BY k",
    )
    page.see("Finished", "3 rows")
    assert {row["<b>"]: row["n"] for row in page.rows("Result")} == {MARKUP: "1", "a | b": "2", "é": "1"}
    assert page.all("main img, main b") == []

    run_sql(
        page,
        "CREATE TABLE t (n INT) WITH ('connector' = 'datagen', 'fields.n.kind' = 'sequence', "
        "'fields.n.start' = '1', 'fields.n.end' = '200000'); SELECT n FROM t",
    )
    page.see("Finished", "The last 500 of 200,000 rows")
    assert page.rows("Result")[-1] == {"n": "200000"}

    for end in (
        lambda: page.click("End the query"),
        lambda: run_sql(page, "SELECT 1").see("Finished"),
        page.driver.refresh,
    ):
        run_sql(page, CLICKS + "SELECT page FROM clicks").see("Running", "End the query", " rows")
        end()
        poll_until(lambda: "RUNNING" not in states(cluster) and "CANCELLING" not in states(cluster))
    assert states(cluster).count("CANCELED") == 3


def test_the_editor_shows_tables_and_plans(page: Browser, user: User, cluster: Cluster) -> None:
    page.open(cluster.leader().url, "sql").fill(parallelism=1)
    run_sql(page, CLICKS + "SHOW TABLES").see("Finished", "1 row")
    assert page.rows("Result") == [{"table name": "clicks"}]
    run_sql(page, "EXPLAIN SELECT 1; SELECT 6 * 7 AS answer").see("Finished", "chain 1, parallelism 1", "42")


def test_only_scripts_that_write_nothing_count_as_queries(page: Browser, user: User, cluster: Cluster) -> None:
    expected = {
        "-- insert\nselect 'insert; x', `insert` from t /* ; INSERT */": [True, False],
        "CREATE VIEW v AS SELECT 1; (SELECT * FROM v)": [True, False],
        "CREATE TABLE t (n INT) WITH ('a' = 'select'); WITH q AS (TABLE t) TABLE q": [True, False],
        "insert into t select 1": [False, True],
        "CREATE TEMPORARY TABLE t WITH ('a' = 'b') AS VALUES (1); SELECT 1": [True, True],
        "EXECUTE STATEMENT SET BEGIN INSERT INTO t SELECT 1; END; VALUES (1)": [True, True],
    }
    found = page.open(cluster.leader().url).driver.execute_script(
        """return import("/dashboard/launch/sql_text.js").then(({ effectsOf }) =>
             arguments[0].map(effectsOf).map(({ showsRows, writes }) => [showsRows, writes]))""",
        list(expected),
    )
    assert dict(zip(expected, found, strict=True)) == expected


def test_site_to_site_peers_and_transmission(page: Browser, user: User, cluster: Cluster) -> None:
    address = reserve_address(cluster.cleanup)
    link = "CREATE TABLE link (page INT) WITH ('connector' = 'site-to-site', 'port' = 'in', 'format' = 'json', {});"
    server = submit(
        user,
        link.format(f"'listen' = '{address}'")
        + "CREATE TABLE t WITH ('connector' = 'blackhole') AS SELECT * FROM link",
        1,
        "server",
    )
    server.wait_for("RUNNING")
    client = submit(
        user,
        "SET 'execution.checkpointing.interval' = '100ms';"
        + CLICKS
        + link.format(f"'url' = 'http://{address}'")
        + "INSERT INTO link SELECT page FROM clicks",
        1,
        "client",
    )
    open_job(page, client, "site-to-site").wait_until(lambda: any(row["Packets"] != "0" for row in page.rows("Peers")))
    assert [(row["Peer"], row["State"]) for row in page.rows("Peers")] == [(address, "Usable")]
    page.click("Stop transmission").one("dialog .primary").click()
    page.see("Transmission stopped", "Transmission is stopped")
    assert not client.get()["transmitting"]
    page.click("Start transmission").one("dialog .primary").click()
    page.see("Transmission started")
    open_job(page, server, "site-to-site").wait_until(
        lambda: [row["Port"] for row in page.rows("Served ports")] == ["in"]
    )

    user.run("cancel", server.id).expect(0)
    open_job(page, client, "events").wait_until(lambda: any(address in row["Event"] for row in page.rows("Events")))


def test_the_token_is_asked_for_and_stays_out_of_urls(page: Browser, cluster: Cluster) -> None:
    page.expected_errors = ["status of 401"]
    certificates = make_certificates(cluster)
    token = (certificates / "token").read_text().strip()
    url = cluster.node("--listen", ANY_PORT, "--http", ANY_PORT, "--certificates", certificates).url
    assert url.startswith("https://")
    page.open(url, "sql").see("This cluster needs its token").fill(token="wrong").click("Sign in").see(
        "not this cluster's token"
    )
    run_sql(page.fill(token=token).click("Sign in"), "SELECT 42 AS answer").wait_until(
        lambda: page.rows("Result") == [{"answer": "42"}]
    )
    page.driver.refresh()
    page.click("Jobs").see(f"The leader is {url}")
    assert page.driver.execute_script("return [document.cookie, localStorage.length]") == ["", 0]
    assert not any(token in asked for asked in page.requests())
    page.click("Forget the token").see("This cluster needs its token")


def test_a_standby_links_to_the_leader_and_takes_over(page: Browser, cluster: Cluster, zookeeper: ZooKeeper) -> None:
    page.expected_errors = ["status of 503"]
    leader, standby = start_with_standby(cluster, zookeeper, "2min")
    page.open(standby.url, "nodes").see("This JobManager is a standby")
    assert page.one("main a").get_attribute("href") == f"{leader.url}/#/nodes"
    leader.stop().expect(0)
    page.see("TaskManagers", standby.url.removeprefix("http://"), "Live")


def test_an_outage_is_shown_and_ends_by_itself(page: Browser, cluster: Cluster) -> None:
    page.expected_errors = [REFUSED, "status of 404", "status of 503"]
    manager = cluster.restartable_job_manager()
    page.open(manager.url, f"jobs/{'0' * 32}").see("There is no such job").click("Show all jobs").see("Live", "No job")
    manager.kill()
    page.click("Jobs").see("Not connected", "does not answer", "No job is running")
    cluster.restart(manager)
    page.see("Live")
    assert "does not answer" not in page.text()


def test_a_hidden_tab_asks_for_nothing(page: Browser, user: User, cluster: Cluster) -> None:
    url = cluster.leader().url
    page.open(url, "nodes").see("Ready")
    count_polls = "return performance.getEntriesByName(location.origin + '/taskmanagers').length"
    page.driver.execute_script(
        f"addEventListener('visibilitychange', () => (window.polls ??= []).push((() => {{ {count_polls} }})()), true)"
    )
    hidden = page.driver.current_window_handle
    page.driver.switch_to.new_window("tab")
    page.open(url, "nodes").wait_until(lambda: page.driver.execute_script(count_polls) >= 3)
    page.driver.close()
    page.driver.switch_to.window(hidden)
    on_hiding, on_showing = page.driver.execute_script("return polls")
    assert on_showing == on_hiding
    page.wait_until(lambda: page.driver.execute_script(count_polls) > on_showing)


def test_the_theme_is_remembered(page: Browser, user: User, cluster: Cluster) -> None:
    def background() -> str:
        return page.one("body").value_of_css_property("background-color")

    usual = page.open(cluster.leader().url).see("Live") and background()
    page.click("Switch between light and dark").driver.refresh()
    assert page.see("Live") and background() != usual


def test_an_embedded_run(page: Browser, weir: Weir) -> None:
    page.expected_errors = [REFUSED]
    weir.write("counts.sql", COUNTS)
    running = weir.start("run", "counts.sql", "-p", "2", "--http", ANY_PORT).wait_for_message("http://")
    [url] = re.findall(r"http://[\d.:]+", running.err.read_text())
    page.open(url).see("Embedded run", "counts", "Running", "Subtask 1")
    assert not any(word in page.text() for word in ("Rescale", "Nodes", "SQL"))
    page.click("Savepoint").click("Take a savepoint").see("Savepoint taken")
    assert (shown_savepoint(page) / "_metadata").exists()
    page.click("Stop").click("Stop the job").see("The run has ended")
    savepoint = running.wait().expect(0).savepoint()
    assert str(savepoint) in page.text()
