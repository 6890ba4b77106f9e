from contextlib import ExitStack
from functools import cache

import pytest

from tests.support.installation import WAYS, Installation
from tests.support.smtp import MailServer


@pytest.fixture(scope="package")
def mail():
    with MailServer() as server:
        yield server


@pytest.fixture(scope="package")
def installations(mail):
    """One for each way of running, shared by the tests here, because a start takes longer than most of them."""
    with ExitStack() as stack:
        yield cache(lambda way: stack.enter_context(Installation(way, EMAIL_URL=mail.url)))


@pytest.fixture(params=["embedded", pytest.param("cluster", marks=pytest.mark.postgresql)])
def way(request):
    return request.param


@pytest.fixture
def duebell(installations, way):
    """A running installation. A test may leave it stopped, or with more processes."""
    installation = installations(way)
    installation.start()
    yield installation
    for name in set(installation.processes) - set(WAYS[way]):
        installation.stop(name)
    print(installation.logs())  # Shown only if the test fails.
