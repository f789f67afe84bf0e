"""`weir new`, the manual page and completion. tests/systems builds the new project and runs the shells."""

import re

import pytest

from driver import SOURCE, Weir, contents

TEMPLATE = SOURCE / "templates/job"


@pytest.mark.parametrize("folder", ["hot-press_2", "jobs/hot-press_2/", "empty/hot-press_2"])
def test_new_writes_the_template_with_its_name(weir: Weir, folder: str) -> None:
    (weir.folder / "empty/hot-press_2").mkdir(parents=True)
    assert weir.run("new", folder).expect(0, "made the project").out == ""
    version = weir.run("--version").out.split()[1].encode()
    assert contents(weir.folder / folder) == {
        weir.folder / folder / path.relative_to(TEMPLATE): text.replace(b"@NAME@", b"hot-press_2").replace(
            b"@VERSION@", version
        )
        for path, text in contents(TEMPLATE).items()
    }


@pytest.mark.parametrize("name", ["2fast", "a b", "a;b", "a)\nb", "${x}", "wehr.sql", "über", "x" * 65, "/"])
def test_new_refuses_a_name_that_is_not_plain(weir: Weir, name: str) -> None:
    weir.run("new", name).expect(2, "cannot name a project")
    assert list(weir.folder.iterdir()) == [weir.job]


@pytest.mark.parametrize("file", ["hot", "hot/job.cpp", "hot/.hidden"])
def test_new_overwrites_nothing(weir: Weir, file: str) -> None:
    weir.write(file, "mine")
    before = contents(weir.folder)
    weir.run("new", "hot").expect(2, "hot exists")
    assert contents(weir.folder) == before


def complete(weir: Weir, *words: str) -> list[str]:
    return [line.partition("\t")[0] for line in weir.run("complete", "--", *words).expect(0).out.splitlines()]


def test_the_manual_and_completion_have_all_that_help_lists(weir: Weir) -> None:
    manual = weir.run("manual").expect(0).out.replace("\\-", "-").replace("\\&", "")
    sections = {text.partition("\n")[0]: text for text in manual.split("\n.SS ")[1:]}

    def check(*command: str) -> None:
        text = weir.run(*command, "--help").expect(0).out
        if parts := re.findall(r"^  (\w\S*)", text.partition("Subcommands:")[2], re.M):
            assert complete(weir, *command, "") == ["words", *parts]
            for part in parts:
                check(*command, part)
            return
        options = set(",".join(re.findall(r"^  (-\S+)", text, re.M)).split(",")) - {"-h"}
        assert set(complete(weir, *command, "-")) == {"words", *options}
        section = sections.pop(" ".join(("weir", *command)))
        assert [option for option in options - {"--help"} if option not in section] == []

    check()
    assert not sections


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("sa", "words savepoint"),
        ("wor", "words"),
        ("nonsense ", "words"),
        ("run ", "files"),
        ("run -p ", "words"),
        ("run -p 2 --fresh ", "files"),
        ("run job.so --fr", "words --fresh --from"),
        ("run job.so --from ", "folders"),
        ("run job.so -- --fr", "files"),
        ("node --role ", "words all jobmanager taskmanager"),
        ("inspect --entries --op", "words --operator"),
        ("transmission --cluster URL st", "words stop start"),
        ("site-to-site send URL PORT first ", "files"),
    ],
)
def test_completion_follows_the_words_before(weir: Weir, line: str, expected: str) -> None:
    assert sorted(complete(weir, *line.split(" "))) == sorted(expected.split())
