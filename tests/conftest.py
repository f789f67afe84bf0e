"""The fixtures of the process tests."""

from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("cluster", "driver", "model")

from cluster import Cluster, User, ZooKeeper  # noqa: E402
from driver import Weir  # noqa: E402


@pytest.fixture
def weir(tmp_path: Path) -> Iterator[Weir]:
    user = Weir(tmp_path)
    yield user
    user.close()


@pytest.fixture
def cluster(tmp_path: Path) -> Iterator[Cluster]:
    """It has no nodes yet."""
    made = Cluster(tmp_path)
    yield made
    made.close()


@pytest.fixture
def user(cluster: Cluster) -> User:
    """The user of a lone JobManager with three TaskManagers of three slots."""
    cluster.job_manager()
    cluster.task_managers(3, 3, 3)
    return cluster.user()


@pytest.fixture(scope="module")
def zookeeper(tmp_path_factory: pytest.TempPathFactory) -> Iterator[ZooKeeper]:
    server = ZooKeeper(tmp_path_factory.mktemp("zookeeper"))
    yield server
    server.cleanup.close()
