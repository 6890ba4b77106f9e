import pytest


@pytest.fixture
def send(api, owner):
    """Posts an email to the owner, and returns a function that reads it afresh."""

    def post(expect=201, **fields):
        body = {"user_id": owner.id, "channel": "email", "subject": "Hello", "content": "Some text.", **fields}
        created = api.post("/notifications", body, expect=expect)
        return lambda: api.get(f"/notifications/{created['id']}", expect=200)

    return post


@pytest.fixture
def no_limits(settings):
    settings.HOURLY_LIMITS = {}


def state(read):
    row = read()
    return row["status"], row["reason"]
