"""The servers that the tests share. Each starts when a test first asks for it."""

from collections.abc import Iterator

import pytest

from kafka import Broker


@pytest.fixture(scope="session")
def kafka(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Broker]:
    with Broker(tmp_path_factory.mktemp("kafka")) as broker:
        yield broker
