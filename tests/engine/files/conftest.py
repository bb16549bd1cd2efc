import pytest

from tests.engine.files.loading import Inbox


@pytest.fixture
def inbox(tmp_path):
    return Inbox(tmp_path)
