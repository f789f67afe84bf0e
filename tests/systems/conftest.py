"""The servers that the tests share. Each starts when a test first asks for it."""

from collections.abc import Iterator
from pathlib import Path

import pytest

from driver import SOURCE
from hadoop import Hdfs, HdfsFolder
from kafka import Broker
from postgres import Database, Postgres
from programs import output_of
from s3 import S3, S3Folder


@pytest.fixture(scope="session")
def kafka(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def postgres() -> Iterator[Postgres]:
    server = Postgres("fsync=off", "shared_buffers=32MB", "deadlock_timeout=100ms")
    yield server
    server.close()


@pytest.fixture
def database(postgres: Postgres) -> Database:
    """An empty one."""
    postgres.start()
    return postgres.new_database()


@pytest.fixture(scope="session")
def s3_server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[S3]:
    server = S3(tmp_path_factory.mktemp("s3"))
    yield server
    server.close()


@pytest.fixture
def s3(s3_server: S3) -> S3Folder:
    """An empty one."""
    s3_server.start()
    return s3_server.new_folder()


@pytest.fixture(scope="session")
def hdfs(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Hdfs]:
    with Hdfs(tmp_path_factory.mktemp("hdfs")) as cluster:
        yield cluster


@pytest.fixture
def hdfs_folder(hdfs: Hdfs) -> HdfsFolder:
    """An empty one."""
    return hdfs.new_folder()


@pytest.fixture(scope="session")
def debian_package() -> Path:
    return SOURCE / output_of(SOURCE / "dev", "package").strip()
