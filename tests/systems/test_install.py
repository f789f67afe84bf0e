"""Uses Weir from outside the checkout: from its Debian package, from `cmake --install`, and through FetchContent."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest

from driver import BUILD, SOURCE
from programs import output_of

HOT_MINUTES = [("press-1", "2026-05-04 09:01:00", 95.5), ("press-2", "2026-05-04 09:00:00", 96.5)]
TABLE_TEST = """
#include <weir/table.hpp>
#include <weir/testkit.hpp>

int main() {
  weir::Harness harness;
  harness.start([](weir::Job& job) { weir::table::TableEnvironment(job).sql_query("SELECT UPPER('ß')").print(); });
  harness.finish();
  return harness.printed().find("SS") == std::string::npos;
}
"""


@pytest.fixture(scope="module")
def unpacked(debian_package: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    root = tmp_path_factory.mktemp("unpacked")
    output_of("dpkg-deb", "--extract", debian_package, root)
    return root


def with_programs_of(prefix: Path, home: Path) -> dict[str, str]:
    return {"PATH": f"{prefix}/bin:/usr/bin:/bin", "HOME": str(home)}


def build_and_run(project: Path, weir: str, env: dict[str, str], *options: str) -> None:
    output_of("cmake", "-B", "build", *options, cwd=project, env=env)
    output_of("cmake", "--build", "build", "--parallel", str(os.cpu_count()), cwd=project, env=env)
    tested = output_of("ctest", "--test-dir", "build", "--output-on-failure", cwd=project, env=env)
    assert re.search(r"harness .* Passed(.|\n)*simulator .* Passed", tested)
    job = f"build/{project.name}.so"
    printed = output_of(weir, "run", job, "--", "--input", "data/readings.csv", cwd=project, env=env)
    rows = map(json.loads, printed.splitlines())
    assert sorted((row["machine"], row["window_start"], row["max_celsius"]) for row in rows) == HOT_MINUTES


def test_the_package_runs_a_sql_job(unpacked: Path, tmp_path: Path) -> None:
    (tmp_path / "sales.csv").write_text("item,count\ntea,2\ntea,3\n")
    (tmp_path / "job.sql").write_text("SELECT item, SUM(`count`) FROM 'sales.csv' GROUP BY item;")
    printed = output_of("weir", "run", "job.sql", cwd=tmp_path, env=with_programs_of(unpacked / "usr", tmp_path))
    assert re.search(r"tea\W+5", printed)


def test_the_package_builds_and_runs_a_new_project(unpacked: Path, tmp_path: Path) -> None:
    env = with_programs_of(unpacked / "usr", tmp_path)
    output_of("weir", "new", "test", cwd=tmp_path, env=env)  # a name that CMake keeps for itself
    build_and_run(tmp_path / "test", "weir", env)
    assert f"Weir_DIR:PATH={unpacked}/usr" in (tmp_path / "test/build/CMakeCache.txt").read_text()


def test_a_moved_installation_links_a_test_of_tables(tmp_path: Path) -> None:
    output_of("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved prefix")
    assert not (prefix / "include/weir/node").exists()
    (tmp_path / "main.cpp").write_text(TABLE_TEST)
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.25)\nproject(tables CXX)\nfind_package(Weir REQUIRED)\n"
        "add_executable(tables main.cpp)\ntarget_link_libraries(tables PRIVATE Weir::sql Weir::testkit)\n"
    )
    output_of("cmake", "-B", "build", f"-DCMAKE_PREFIX_PATH={prefix}", cwd=tmp_path)
    output_of("cmake", "--build", "build", cwd=tmp_path)
    output_of(tmp_path / "build/tables")


@pytest.mark.usefixtures("debian_package")  # which brings the build up to date
def test_fetch_content_builds_and_runs_a_new_project(tmp_path: Path) -> None:
    repository, project = tmp_path / "weir.git", tmp_path / "hot"
    env = with_programs_of(Path("/usr"), tmp_path)
    git = ("git", "--git-dir", repository, "-c", "user.name=Test", "-c", "user.email=test@example.com")
    output_of(*git, "init", "--bare", env=env)
    output_of(*git, "--work-tree", SOURCE, "add", "--all", env=env)
    output_of(*git, "--work-tree", SOURCE, "commit", "--message", "The checkout as it stands", env=env)

    output_of(BUILD / "weir", "new", project)
    launcher = f"{Path(__file__).with_name('reuse-objects')};{BUILD.resolve()};{project}/build/_deps"
    options = ("-GNinja", f"-DWEIR_GIT_URL={repository.as_uri()}", f"-DCMAKE_CXX_COMPILER_LAUNCHER={launcher}")
    build_and_run(project, "build/_deps/weir-build/weir", env, *options)


def test_the_package_depends_on_what_weir_loads_lazily(debian_package: Path) -> None:
    sources = "".join(file.read_text() for file in (SOURCE / "weir").rglob("*.[ch]pp"))
    loaded = set(re.findall(r'LazyLibrary \w+\{"[^"]+", "([^"]+)"', sources))
    depends = output_of("dpkg-deb", "--field", debian_package, "Depends")
    assert loaded
    assert loaded | {"tzdata", "libssl3"} <= {part.split()[0] for part in depends.split(",")}


def test_the_package_follows_debians_rules(debian_package: Path) -> None:
    output_of("lintian", "--fail-on", "error,warning", debian_package)


def test_systemd_accepts_the_unit(unpacked: Path, tmp_path: Path) -> None:
    unit = tmp_path / "weir.service"
    unit.write_text((unpacked / "lib/systemd/system/weir.service").read_text().replace("=/usr/", f"={unpacked}/usr/"))
    verify = f"systemd-analyze verify --recursive-errors=no {unit} 2>&1"
    assert output_of("sh", "-c", verify, env=with_programs_of(unpacked / "usr", tmp_path)) == ""


def test_man_shows_the_page(unpacked: Path, tmp_path: Path) -> None:
    page = output_of("sh", "-c", "man --warnings weir 2>&1", env=with_programs_of(unpacked / "usr", tmp_path))
    assert page.startswith("WEIR(1)")
    assert "weir run JOB [OPTION]... [-- ARGS]" in page


@pytest.mark.parametrize(
    ("shell", "setup"),
    [
        ("bash --norc", ". /usr/share/bash-completion/bash_completion; XDG_DATA_DIRS={}"),
        ("zsh -f", "fpath=({}/zsh/vendor-completions $fpath); autoload compinit; compinit -u -D"),
    ],
    ids=["bash", "zsh"],
)
def test_a_shell_completes_at_tab(unpacked: Path, tmp_path: Path, shell: str, setup: str) -> None:
    shutil.copy(SOURCE / "examples/taxi_revenue.sql", tmp_path)
    (tmp_path / "taken").mkdir()
    lines = [setup.format(unpacked / "usr/share"), "weir ru\t-D a=b:c taxi\t--dry\t--from ta\t", "fc -ln -1 >line"]
    env = with_programs_of(unpacked / "usr", tmp_path) | {"TERM": "xterm"}
    output_of("script", "-qc", shell, "/dev/null", cwd=tmp_path, env=env, stdin="\n".join([*lines, "exit\n"]))
    line = (tmp_path / "line").read_text().strip().rstrip("/")
    assert line == "weir run -D a=b:c taxi_revenue.sql --dry-run --from taken"
