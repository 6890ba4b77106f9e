from contextlib import ExitStack

import pytest

from notifications.channels import turns


@pytest.fixture
def stack(settings):
    """Lets requests reach loopback, and closes what a test has opened."""
    settings.ALLOWED_PRIVATE_NETWORKS = ["127.0.0.1/32"]
    turns._server.cache_clear()
    with ExitStack() as stack:
        yield stack


@pytest.fixture
def play(stack):
    return lambda played: stack.enter_context(played())


@pytest.fixture
def provider(play, request):
    return play(request.param)
