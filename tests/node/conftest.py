"""The fixture that every process test uses."""

from collections.abc import Iterator
from pathlib import Path

import pytest

pytest.register_assert_rewrite("driver", "model")

from driver import Weir  # noqa: E402


@pytest.fixture
def weir(tmp_path: Path) -> Iterator[Weir]:
    user = Weir(tmp_path)
    yield user
    user.close()
