"""What is particular to HDFS. Hadoop's own client writes the input and reads the output."""

import getpass
import json
from collections.abc import Callable
from pathlib import Path

import pytest

from cluster import Cluster, request
from driver import SOURCE, Ended, Running, Weir, lines_in
from hadoop import BLOCK_BYTES, PAGE_ENTRIES, Hdfs, HdfsFolder
from relay import Answer, Call, Meddler, lose_reply, once, relay

LARGE = b"".join(b"%099d\n" % number for number in range(180_000))  # three requests


def copy_words(source: str, output: str, *options: str) -> list[str]:
    arguments = ["--pipeline", "copy", "--input", source, "--output", output]
    return ["run", "job.so", "-p", "1", "-Dexecution.checkpointing.interval=0", *options, "--", *arguments]


def output_of(folder: HdfsFolder, name: str = "out") -> bytes:
    """All that is committed. Nothing else may be there."""
    files = folder.files(name)
    assert all("/part-" in file for file in files), files
    return b"".join(map(folder.read, files))


def upload_through(weir: Weir, folder: HdfsFolder, meddle: Meddler, content: bytes, *options: str) -> Ended:
    (weir.folder / "in.txt").write_bytes(content)
    with relay(folder.server.addresses["http"][0], meddle) as (address, _):
        return weir.run(*copy_words("in.txt", f"webhdfs://{address}{folder.path}/out", *options))


def test_each_kind_of_url_finds_the_name_node(
    weir: Weir, hdfs: Hdfs, hdfs_folder: HdfsFolder, monkeypatch: pytest.MonkeyPatch
) -> None:
    def read(root: str, *options: str) -> Ended:
        return weir.run("sql", *options, "-e", f"SELECT * FROM '{root}{hdfs_folder.path}/in.csv'")

    hdfs_folder.write("in.csv", b"word\nfound\n")
    rpc, web, secure = (hdfs.addresses[kind] for kind in ("rpc", "http", "https"))
    assert "found" in read(f"webhdfs://{web[0]}").expect(0).out
    assert "found" in read(f"swebhdfs://{secure[0]}", f"-Dhdfs.ca-file={hdfs.authority}").expect(0).out
    assert "found" in read("hdfs://", f"-Dhdfs.http-address={web[1]},{web[0]}").expect(0).out
    assert "certificate" in read(f"swebhdfs://{secure[0]}").err
    assert "web port" in read(f"webhdfs://{rpc[0]}").err
    monkeypatch.setenv("HADOOP_CONF_DIR", str(hdfs.configuration))
    for root in ("hdfs://", "hdfs://mini", "webhdfs://mini", f"hdfs://{rpc[0]}"):
        assert "found" in read(root).expect(0).out


def test_names_stay_as_they_are_and_listings_page(weir: Weir, hdfs_folder: HdfsFolder) -> None:
    odd = "a b+c%41;d=e&f#e\u0301\u00e9"
    names = [f"{start}{number:02}" for start in (odd, "\u00e9", "z") for number in range(PAGE_ENTRIES)]
    for name in names:
        hdfs_folder.write(f"{odd}/{name}", f"{name}\n".encode())
    weir.run(*copy_words(f"{hdfs_folder.url}/{odd}", f"{hdfs_folder.url}/out {odd}", *hdfs_folder.flags)).expect(0)
    assert sorted(output_of(hdfs_folder, f"out {odd}").decode().splitlines()) == sorted(names)


def test_a_watched_folder_reads_a_replaced_file_anew_and_no_unfinished_upload(
    weir: Weir, hdfs_folder: HdfsFolder
) -> None:
    hdfs_folder.write("in/a", b"first\n")
    hdfs_folder.write("in/b._COPYING_", b"half\n")
    options = (*hdfs_folder.flags, "-Dexecution.checkpointing.interval=50ms", "-Drestart-strategy.type=none")
    arguments = ("--pipeline", "copy", "--input", f"{hdfs_folder.url}/in", "--output", "out", "--watch", "50")
    words = ("run", "job.so", *options, "--", *arguments)
    weir.start(*words).wait_until(lambda: "first" in lines_in(weir.out)).stop().expect(0)
    hdfs_folder.remove("in/a")
    hdfs_folder.write("in/a", b"second\n")
    weir.start(*words).wait_until(lambda: "second" in lines_in(weir.out)).stop().expect(0, "resuming")
    assert lines_in(weir.out) == ["first", "second"]


def test_a_large_file_goes_both_ways_as_the_named_user(
    weir: Weir, hdfs: Hdfs, hdfs_folder: HdfsFolder, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("HADOOP_CONF_DIR", str(hdfs.configuration))
    monkeypatch.setenv("HADOOP_USER_NAME", "loader")
    (weir.folder / "in.txt").write_bytes(LARGE)
    weir.run(*copy_words("in.txt", f"{hdfs_folder.url}/out")).expect(0)
    assert output_of(hdfs_folder) == LARGE
    assert set(hdfs.owners(hdfs_folder.path).values()) == {"loader"}
    weir.run(*copy_words(f"{hdfs_folder.url}/out", "out")).expect(0)
    assert lines_in(weir.out) == LARGE.decode().splitlines()


def cut_short(request: Call) -> None:
    """A DataNode keeps what it has got when a connection breaks."""
    request.with_body(request.body[:12_345]).forward()


def carries(operation: str) -> Callable[[Call], bool]:
    return lambda request: request.query["op"] == operation and len(request.body) > BLOCK_BYTES


@pytest.mark.parametrize("operation", ["CREATE", "APPEND"])
@pytest.mark.parametrize("spoil", [lose_reply, cut_short])
def test_a_repeated_write_leaves_no_gap_and_nothing_twice(
    weir: Weir, hdfs_folder: HdfsFolder, operation: str, spoil: Meddler
) -> None:
    spoiled: list[Call] = []
    meddle = once(carries(operation), spoil, spoiled)
    upload_through(weir, hdfs_folder, meddle, LARGE, "-Drestart-strategy.type=none").expect(0)
    assert spoiled
    assert output_of(hdfs_folder) == LARGE


@pytest.mark.parametrize("operation", ["CREATE", "APPEND"])
def test_a_write_that_arrives_late_does_no_harm(weir: Weir, hdfs_folder: HdfsFolder, operation: str) -> None:
    held: list[Call] = []
    late: list[Answer] = []
    hold_back = once(carries(operation), lambda _: None, held)

    def meddle(request: Call) -> Answer | None:
        if request.query["op"] == "RENAME":
            late.append(held[0].with_body(b"late\n").forward())  # Its refusal would cut a long one off.
        return hold_back(request)

    upload_through(weir, hdfs_folder, meddle, LARGE).expect(0)
    assert [reply.status // 100 for reply in late] == [4]
    assert output_of(hdfs_folder) == LARGE


def test_a_rename_whose_reply_is_lost_counts_as_done(weir: Weir, hdfs_folder: HdfsFolder) -> None:
    seen: set[str] = set()

    def meddle(request: Call) -> Answer | None:
        reply = request.forward()
        if request.query["op"] != "RENAME" or reply.status != 200:
            return reply
        seen.add(request.query["destination"].rpartition("/")[2])
        return None

    weir.write("in.txt", "line\n")
    with relay(hdfs_folder.server.addresses["http"][0], meddle) as (address, _):
        url = f"webhdfs://{address}{hdfs_folder.path}"
        options = (f"-Dexecution.checkpointing.dir={url}/state", "-Drestart-strategy.type=none")
        weir.run(*copy_words("in.txt", f"{url}/out", *options)).expect(0)
    assert len(seen) >= 2, "the output and a manifest"
    assert output_of(hdfs_folder) == b"line\n"


@pytest.mark.parametrize("operation", ["CREATE", "RENAME"])
def test_a_manifest_is_not_published_once_its_fence_is_gone(
    weir: Weir, hdfs: Hdfs, hdfs_folder: HdfsFolder, operation: str
) -> None:
    def remove_fence(request: Call) -> Answer:
        hdfs.remove(request.target.removeprefix("/webhdfs/v1").partition("?")[0].rpartition("/")[0])
        return request.forward()

    spoiled: list[Call] = []
    meddle = once(
        lambda request: request.query["op"] == operation and "/.attempt-" in request.target, remove_fence, spoiled
    )
    weir.write("in.txt", "line\n")
    with relay(hdfs.addresses["http"][0], meddle) as (address, _):
        option = f"-Dexecution.checkpointing.dir=webhdfs://{address}{hdfs_folder.path}/state"
        weir.run(*copy_words("in.txt", "out", option)).expect(1, "another run has taken over")
    assert spoiled
    assert lines_in(weir.out) == []


def test_a_job_outlasts_failover_safe_mode_and_restarts(weir: Weir, hdfs: Hdfs, hdfs_folder: HdfsFolder) -> None:
    def goes_on(job: Running) -> None:
        def committed() -> int:
            return sum("/part-" in file for file in hdfs_folder.files("out"))

        before = committed()
        job.wait_until(lambda: committed() > before + 1)

    def suffers(job: Running, begin: Callable[[], None], end: Callable[[], None]) -> None:
        before = job.err.read_text().count("is not available")
        begin()
        try:
            job.wait_until(lambda: job.err.read_text().count("is not available") > before)
        finally:
            end()
        goes_on(job)

    lines = weir.write_lines(count=200_000)
    weir.crawl(True)
    options = (
        *hdfs_folder.flags,
        f"-Dexecution.checkpointing.dir={hdfs_folder.url}/state",
        "-Dexecution.checkpointing.interval=100ms",
        "-Dweir.batch-size=8",
    )
    job = weir.start(*copy_words("in.txt", f"{hdfs_folder.url}/out", *options))
    goes_on(job)
    hdfs.activate(1)
    goes_on(job)
    suffers(job, lambda: hdfs.safe_mode(True), lambda: hdfs.safe_mode(False))
    suffers(job, hdfs.stop_name_nodes, hdfs.start_name_nodes)
    suffers(job, hdfs.stop_data_node, hdfs.start_data_node)
    weir.crawl(False)
    job.wait().expect(0, f"HDFS at {' and '.join(hdfs.addresses['http'])} is not available")
    assert sorted(output_of(hdfs_folder).decode().splitlines()) == sorted(lines)


def test_permissions_and_quotas_fail_at_once(weir: Weir, hdfs: Hdfs, hdfs_folder: HdfsFolder) -> None:
    (weir.folder / "in.txt").write_bytes(LARGE)
    hdfs.make_folder(f"{hdfs_folder.path}/closed", mode=0o755)
    hdfs.make_folder(f"{hdfs_folder.path}/small", quota=BLOCK_BYTES)
    for name, cause in (("closed", "Permission denied: user=weir"), ("small", "quota of")):
        ended = weir.run(*copy_words("in.txt", f"{hdfs_folder.url}/{name}", *hdfs_folder.flags)).expect(1, cause)
        assert "restart" not in ended.err
        assert "\tat org." not in ended.err


def test_a_delegation_token_replaces_the_user_and_kerberos_is_refused(weir: Weir, hdfs_folder: HdfsFolder) -> None:
    token = "c2VjcmV0"
    identities: set[tuple[str | None, str | None]] = set()

    def secured(request: Call) -> Answer:
        identities.add((request.query.get("user.name"), request.query.get("delegation")))
        if "delegation" not in request.query:
            return Answer(401, headers={"WWW-Authenticate": "Negotiate"})
        refusal = {"exception": "InvalidToken", "message": f"token {token} is expired"}
        return Answer(403, body=json.dumps({"RemoteException": refusal}).encode())

    assert "asks for Kerberos" in upload_through(weir, hdfs_folder, secured, b"", "-Dhdfs.user=me").err
    ended = upload_through(weir, hdfs_folder, secured, b"", f"-Dhdfs.delegation-token={token}")
    assert "InvalidToken" in ended.err
    assert token not in ended.err
    assert identities == {("me", None), (None, token)}


def test_the_example(weir: Weir, hdfs: Hdfs, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("HADOOP_CONF_DIR", str(hdfs.configuration))
    hdfs.write("/shop/orders/monday.json", b'{"id": 1, "country": "se", "amount": 20}\n')
    hdfs.write("/shop/orders/tuesday.json", b'{"id": 2, "country": "no", "amount": 500}\n')
    weir.run("run", Path(SOURCE, "examples/hdfs.sql")).expect(0)
    [file] = hdfs.owners("/shop/large-orders")
    assert file.startswith("/shop/large-orders/country=no/part-")
    assert hdfs.read(file) == b"2,500\n"


def test_only_its_user_can_read_a_clusters_jobs(cluster: Cluster, hdfs_folder: HdfsFolder) -> None:
    cluster.job_manager(*hdfs_folder.flags, f"-Dhigh-availability.storageDir={hdfs_folder.url}/ha")
    [name_node, *_] = hdfs_folder.server.addresses["http"]

    def modes(path: str) -> dict[str, str]:
        reply = request(f"http://{name_node}/webhdfs/v1{path}?op=LISTSTATUS&user.name={getpass.getuser()}")
        return {
            entry["pathSuffix"]: entry["permission"] for entry in json.loads(reply.text)["FileStatuses"]["FileStatus"]
        }

    [name] = modes(f"{hdfs_folder.path}/ha")
    assert modes(f"{hdfs_folder.path}/ha/{name}")["jobs"] == "700"
