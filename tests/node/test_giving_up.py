"""A run that is given up leaves its checkpoint behind if that may hold the only copy of some records."""

import json
import os
import signal
from collections.abc import Iterator
from contextlib import ExitStack

import pytest

from cluster import User, poll_until, reserve_address
from driver import Weir, copy, lines_in
from test_site_to_site import example, fetch, is_listening, port, send, serve


@pytest.fixture
def address() -> Iterator[str]:
    with ExitStack() as cleanup:
        yield reserve_address(cleanup)


def orders_at(weir: Weir, address: str, count: int) -> list[int]:
    return [json.loads(str(packet["content"]))["id"] for packet in fetch(weir, address, count)]


def test_what_a_replaced_run_has_confirmed_is_set_aside(weir: Weir, address: str) -> None:
    server = serve(weir, address, example(address))
    send(weir, address, b'{"id": 1, "amount": 500}')
    server.kill()
    weir.run("run", "server.sql", "--fresh", "--dry-run").expect(0, "would be set aside")
    assert not list(weir.state.glob("*/given-up"))
    server = serve(weir, address, example(address), "--fresh")
    send(weir, address, b'{"id": 2, "amount": 500}')
    first = server.kill().set_aside()

    server = serve(weir, address, example(address), "--from", str(first))
    assert orders_at(weir, address, 1) == [1]
    second = server.stop().expect(0).set_aside()
    server = serve(weir, address, example(address), "--from", str(second))
    assert orders_at(weir, address, 1) == [2]
    savepoint = server.stop().expect(0).savepoint()
    assert "set aside" not in serve(weir, address, example(address), "--from", str(savepoint)).stop().expect(0).err


def test_an_edit_that_takes_out_the_port_loses_nothing(weir: Weir, address: str) -> None:
    server = serve(weir, address, example(address))
    send(weir, address, b'{"id": 1, "amount": 500}')
    server.kill()
    weir.write("server.sql", "SELECT 1")
    kept = weir.run("run", "server.sql", "--fresh", "--savepoint", "unused").expect(0).set_aside()
    serve(weir, address, example(address), "--from", str(kept))
    assert orders_at(weir, address, 1) == [1]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_what_a_statement_of_the_shell_has_confirmed_is_set_aside(weir: Weir, address: str, number: int) -> None:
    shell = weir.start("sql", "-e", example(address)).wait_until(lambda: is_listening(address))
    send(weir, address, b'{"id": 1, "amount": 500}')
    os.kill(int((weir.run_folder() / "lock").read_text()), number)
    ended = shell.wait()
    kept = (ended if number == signal.SIGINT else weir.run("sql", "-e", "SELECT 1").expect(0)).set_aside()
    serve(weir, address, example(address), "--from", str(kept))
    assert orders_at(weir, address, 1) == [1]


def test_the_queue_of_a_final_checkpoint_is_set_aside(weir: Weir, address: str) -> None:
    script = port("offered", "id INT", listen=address, port="out") + "INSERT INTO offered VALUES (7)"
    server = serve(weir, address, script)
    poll_until(lambda: ", finished" in weir.run("inspect", weir.run_folder() / "checkpoints").out)
    server.kill()
    kept = serve(weir, address, script.replace("(7)", "(8)"), "--fresh").kill().set_aside()
    server = serve(weir, address, script, "--from", str(kept))
    receiver = weir.start("site-to-site", "receive", f"http://{address}", "out", "--follow")
    server.wait().expect(0, "finished")
    assert json.loads(receiver.kill().out) == {"id": 7}


def test_the_hidden_files_of_a_pipes_checkpoint_stay(weir: Weir) -> None:
    weir.freeze_at("commit: before", *copy(source="-"), meanwhile=lambda: weir.started[-1].feed("a\n") and None).kill()
    kept = weir.run(*copy("--fresh", source="-"), stdin="b\n").expect(0).set_aside()
    assert lines_in(weir.out) == ["b"]
    weir.run(*copy("--from", kept, "--append", source="-")).expect(0)
    assert set(lines_in(weir.out)) == {"a", "b"}


def test_nothing_stays_of_a_run_whose_input_is_still_there(weir: Weir) -> None:
    weir.write_lines()
    weir.crash(*copy())
    weir.edit_job()
    assert "set aside" not in weir.run(*copy("--fresh", "--overwrite")).expect(0).err
    assert not list(weir.state.glob("*/given-up"))


def test_what_is_left_of_a_damaged_checkpoint_stays(weir: Weir, address: str) -> None:
    server = serve(weir, address, example(address))
    send(weir, address, b'{"id": 31415, "amount": 500}')
    server.kill()
    (weir.run_folder() / "checkpoints/_metadata").write_text("damaged")
    kept = serve(weir, address, example(address), "--fresh").kill().set_aside()
    assert any(b"31415" in file.read_bytes() for file in kept.iterdir())


def test_a_cluster_sets_aside_what_a_cancelled_job_has_confirmed(user: User, weir: Weir, address: str) -> None:
    user.write("server.sql", example(address))
    job = user.submit(["run", "server.sql", "-p", "2"])
    poll_until(lambda: is_listening(address))
    send(weir, address, b'{"id": 1, "amount": 500}')
    user.run("cancel", job.id).expect(0)
    kept = user.run("run", "server.sql", "--fresh", "--detach").expect(0).set_aside()
    user.run("cancel", "server").expect(0)
    serve(weir, address, example(address), "--from", str(kept))
    assert orders_at(weir, address, 1) == [1]
