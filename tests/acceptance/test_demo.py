import pytest

from tests.acceptance.steps import log_in, printed
from tests.support.installation import PATIENCE, Installation
from tests.support.servers import wait_until
from tests.support.smtp import MailServer

pytestmark = pytest.mark.acceptance


def start_demo(duebell):
    duebell.launch("serve", "serve", "--demo")
    return printed(duebell, "serve", r"Password: +(\S+)"), duebell.client(printed(duebell, "serve", r"API key: +(\S+)"))


def counts(api):
    return [len(api.get(path, expect=200)["results"]) for path in ("/users", "/resources", "/leases")]


def test_the_demo_shows_a_reminder_sends_nothing_and_can_be_started_again():
    with MailServer() as mail, Installation(EMAIL_URL=mail.url) as duebell:
        _, first_api = start_demo(duebell)
        samples = counts(first_api)
        assert all(samples)

        def reminders_sent():
            messages = first_api.get("/notifications", params={"page_size": 100}, expect=200)["results"]
            return [each for each in messages if (each["subject"], each["status"]) == ("Try the Duebell demo", "sent")]

        wait_until(reminders_sent, PATIENCE, "the demo's reminder")
        duebell.stop()
        assert '"level": "info"' not in duebell.log("serve")

        password, api = start_demo(duebell)
        assert counts(api) == samples
        first_api.get("/users", expect=401)
        assert "Ada Example" in log_in(duebell, "admin", password).get("/admin/accounts/user/").text
        assert mail.connections == 0
        assert [path.name for path in duebell.data_dir.iterdir()] == ["demo"]
