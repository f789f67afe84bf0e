"""Running the same command again neither loses nor repeats output."""

import shutil
from collections.abc import Callable

import pytest

from driver import Weir, committed, contents, copy, lines_in, wait_until


def test_an_unfinished_run_resumes_and_a_finished_one_has_nothing_to_do(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.crash(*copy())
    assert weir.run_folder().name.startswith("job-")
    assert "--input in.txt" in (weir.run_folder() / "command.txt").read_text()
    weir.run(*copy()).expect(0, "resuming the unfinished run from checkpoint", "30,000 records in")
    assert lines_in(weir.out) == lines
    before = contents(weir.out)
    for options in ([], ["-p", "5"], ["--append"], ["--resume"]):
        weir.run(*copy(*options)).expect(0, "nothing to do")
    assert contents(weir.out) == before


def test_a_second_copy_is_refused(weir: Weir) -> None:
    lines = weir.write_lines()
    first = weir.start_slowly(*copy())
    weir.run(*copy("--fresh", "--overwrite")).expect(
        1, f"already running with the same arguments, in process {first.process.pid}"
    )
    weir.crawl(False)
    first.wait().expect(0)
    assert lines_in(weir.out) == lines


def test_other_arguments_make_another_run(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.crash(*copy())
    assert "resuming" not in weir.run(*copy(output="other")).expect(0).err
    assert lines_in(weir.folder / "other") == lines
    weir.run(*copy(source="./in.txt")).expect(2, "out already holds output of an earlier run")


@pytest.mark.parametrize(
    ("change", "phrase"),
    [
        (Weir.edit_job, "the job's code has changed"),
        (lambda weir: weir.write_lines("in/a", 30_001), "the input in/a has changed"),
        (lambda weir: (weir.folder / "in/a").rename(weir.folder / "in/b"), "the input in/a is gone"),
        (lambda weir: shutil.rmtree(weir.out), "is gone"),
        (lambda weir: committed(weir.out)[0].unlink(), "is gone"),
    ],
)
def test_an_obstacle_stops_a_rerun(weir: Weir, change: Callable[[Weir], object], phrase: str) -> None:
    weir.write_lines("in/a")
    weir.crash(*copy(source="in"))
    change(weir)
    before = contents(weir.folder) | contents(weir.state)
    weir.run(*copy(source="in")).expect(2, phrase, "--resume", "--fresh")
    assert contents(weir.folder) | contents(weir.state) == before
    weir.run(*copy("--fresh", "--overwrite", source="in")).expect(0)
    [source] = (weir.folder / "in").iterdir()
    assert lines_in(weir.out) == source.read_text().splitlines()


def test_resume_goes_past_an_obstacle(weir: Weir) -> None:
    weir.write_lines()
    weir.crash(*copy())
    weir.edit_job()
    lines = weir.write_lines(count=30_005)
    weir.run(*copy("--resume")).expect(0, "resuming")
    assert lines_in(weir.out) == lines
    weir.run(*copy()).expect(0, "nothing to do")


@pytest.mark.parametrize("cut_size", ["100000", "400000"])
def test_a_file_that_has_grown_is_not_read_twice_however_it_is_cut(weir: Weir, cut_size: str) -> None:
    weir.write_lines()
    weir.crash(*copy(), "--cut-size", cut_size)
    lines = weir.write_lines(count=50_000)
    weir.crash(*copy("--resume"), "--cut-size", cut_size)
    weir.run(*copy(), "--cut-size", cut_size).expect(0, "resuming")
    assert lines_in(weir.out) == lines


def test_a_new_file_is_no_obstacle_before_the_end(weir: Weir) -> None:
    lines = weir.write_lines("in/a")
    weir.crash(*copy(source="in"))
    lines += weir.write_lines("in/b", 5)
    weir.run(*copy(source="in")).expect(0, "resuming")
    assert lines_in(weir.out) == lines


def test_a_run_without_progress_simply_begins_again(weir: Weir) -> None:
    weir.write("in.txt", "throw\n")
    command = copy("-D", "execution.checkpointing.interval=0", "-D", "restart-strategy.type=none")
    weir.run(*command).expect(1)
    lines = weir.write_lines(count=3)
    weir.edit_job()
    weir.run(*command).expect(0)
    assert lines_in(weir.out) == lines


def test_a_pipe_is_neither_resumed_unasked_nor_ever_unchanged(weir: Weir) -> None:
    weir.start(*copy(source="-")).feed("a\n").wait_until(lambda: lines_in(weir.out)).kill()
    weir.run(*copy(source="-"), stdin="b\n").expect(2, "cannot be read again", "--resume")
    weir.run(*copy("--resume", source="-"), stdin="b\n").expect(0)
    weir.run(*copy(source="-"), stdin="c\n").expect(2, "--append", "--overwrite")
    weir.run(*copy("--append", source="-"), stdin="c\n").expect(0)
    assert lines_in(weir.out) == ["a", "b", "c"]


def test_a_finished_run_is_done_again_once_its_output_is_gone(weir: Weir) -> None:
    lines = weir.write_lines(count=3)
    weir.run(*copy()).expect(0)
    shutil.rmtree(weir.out)
    weir.run(*copy()).expect(0, "starting a new run")
    assert lines_in(weir.out) == lines


def test_changed_input_after_a_finished_run(weir: Weir) -> None:
    first = weir.write_lines(count=3)
    weir.run(*copy()).expect(0)
    second = weir.write_lines(count=4)
    weir.run(*copy()).expect(2, "its input has changed", "--append", "--overwrite")
    weir.run(*copy("--append")).expect(0)
    assert lines_in(weir.out) == sorted(first + second)
    weir.run(*copy("--overwrite")).expect(0)
    assert lines_in(weir.out) == second


def test_overwrite_removes_only_part_files_and_emptied_partitions(weir: Weir) -> None:
    weir.write_lines(count=3)
    part = "part-1700000000_0123abcd-0000000001-0000-000000.txt"
    ours = [f"a=1/b=2/{part}", f"a=2/{part}", ".part-1700000000_0123abcd~1~0-0", "a=3/.part-1700000000_0123abcd~1~0-1"]
    theirs = ["notes.txt", "part-00000-of-another-tool", ".hidden", "a=2/notes.txt", f"backup/{part}"]
    for name in ours + theirs:
        weir.write(f"out/{name}", "old\n")
    weir.run(*copy("--overwrite")).expect(0)
    left = [str(path.relative_to(weir.out)) for path, text in contents(weir.out).items() if text == b"old\n"]
    assert sorted(left) == sorted(theirs)
    assert sorted(path.name for path in weir.out.iterdir() if path.is_dir()) == ["a=2", "backup"]


def test_overwrite_never_removes_the_input(weir: Weir) -> None:
    lines = weir.write_lines(count=3)
    weir.run(*copy()).expect(0)
    weir.run(*copy("--overwrite", source="./out")).expect(2, "which the job reads")
    assert lines_in(weir.out) == lines


@pytest.mark.parametrize("flags", ["--overwrite", "--append", "--fresh --append", "--fresh --overwrite", "--fresh"])
def test_repeating_a_flag_after_a_crash(weir: Weir, flags: str) -> None:
    earlier = [] if flags == "--fresh" else weir.write_lines(count=3)
    if earlier:
        weir.run(*copy()).expect(0)
    lines = weir.write_lines()
    command = copy(*flags.split())
    weir.crash(*command)
    weir.crash(*command)
    weir.run(*command).expect(0)
    assert lines_in(weir.out) == sorted(lines + (earlier if "--append" in flags else []))
    assert not list(weir.out.glob(".*"))


def test_a_refused_fresh_keeps_the_checkpoint(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.crash(*copy())
    weir.run(*copy("--fresh")).expect(2, "--append", "--overwrite")
    weir.run(*copy()).expect(0, "resuming")
    assert lines_in(weir.out) == lines


def test_a_job_that_only_prints_starts_over(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.crawl(True)
    running = weir.start(*copy(output=None))
    wait_until(lambda: list(weir.state.glob("*/checkpoints/_metadata")))
    running.kill()
    weir.crawl(False)
    assert weir.run(*copy(output=None)).expect(0).out.splitlines() == lines
    assert not list(weir.state.iterdir())


def test_overwrite_does_not_rewind_into_a_file_that_was_committed_later(weir: Weir) -> None:
    lines = weir.write_lines()
    held = ("--held", "held")
    weir.interrupt(*copy("-D", "execution.checkpointing.num-retained=9"), *held)
    *_, while_open, at_stop = sorted(weir.run_folder().glob("checkpoints/_metadata-" + "[0-9]" * 10))
    before = contents(weir.folder) | contents(weir.state)
    weir.run(*copy("--from", while_open, "--overwrite"), *held).expect(2, "cannot rewind", "held")
    assert contents(weir.folder) | contents(weir.state) == before
    weir.run(*copy("--from", at_stop, "--overwrite"), *held).expect(0)
    assert lines_in(weir.out) == lines_in(weir.folder / "held") == lines


def test_overwrite_rewinds_a_file_that_is_still_open(weir: Weir) -> None:
    lines = weir.write_lines()
    weir.crash(*copy("-D", "execution.checkpointing.num-retained=9"), "--held", "held")
    retained = sorted(weir.run_folder().glob("checkpoints/_metadata-*"))[-2]
    weir.run(*copy("--from", retained, "--overwrite"), "--held", "held").expect(0)
    assert lines_in(weir.out) == lines_in(weir.folder / "held") == lines


@pytest.mark.parametrize("printing", [[], ["--also-print", "yes"]])
def test_the_loss_of_one_sinks_hidden_files_is_an_obstacle(weir: Weir, printing: list[str]) -> None:
    weir.write_lines()
    command = [*copy(), "--held", "held", *printing]
    weir.crash(*command)
    for file in (weir.folder / "held").glob(".*"):
        file.unlink()
    weir.run(*command).expect(2, "held is gone", "--fresh")
    shutil.rmtree(weir.folder / "held")
    weir.run(*command).expect(2, "held is gone", "--fresh")


def test_resume_does_not_repeat_what_a_consumer_took_from_a_finished_run(weir: Weir) -> None:
    weir.write_lines(count=3)
    weir.run(*copy()).expect(0)
    shutil.rmtree(weir.out)
    for _ in range(2):
        weir.run(*copy("--resume")).expect(0, "nothing to do")
    assert not weir.out.exists()
    lines = weir.write_lines(count=4)
    weir.run(*copy("--resume")).expect(0)
    assert lines_in(weir.out) == lines


def test_one_job_at_a_time_writes_to_a_folder(weir: Weir) -> None:
    first = weir.start(*copy(source="-"))
    first.wait_until(lambda: list(weir.state.glob("*/_run")))
    (weir.folder / "link").symlink_to(".")
    refusal = ("another job is writing to", f"process {first.process.pid}")
    for output in ("out/", "./out/.", "link/out"):
        weir.run(*copy(source="-", output=output)).expect(1, *refusal)
    first.feed("a\n").wait_until(lambda: lines_in(weir.out))
    weir.run(*copy("--append", source="-", output="out/")).expect(1, *refusal)
    first.kill()
    weir.run(*copy("--append", source="-", output="out/"), stdin="b\n").expect(0)
    assert lines_in(weir.out) == ["a", "b"]
    assert not list(weir.state.glob("*.lock"))
