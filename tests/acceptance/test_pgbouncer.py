"""The cluster behind PgBouncer in transaction mode, set up as docs/operations/reliability.md says."""

import time

import pytest

from tests.acceptance.steps import new_user, reminder_for
from tests.support.installation import PATIENCE, Installation
from tests.support.servers import PostgreSQL, Server

pytestmark = [pytest.mark.acceptance, pytest.mark.postgresql]

# More than psycopg needs to prepare a statement, if it is allowed to.
REPEATS = 12


class PgBouncer(Server):
    """Wipes each session after every transaction, so that whatever relies on one fails always and not by chance."""

    account = PostgreSQL.account

    def __init__(self, database):
        super().__init__()
        self.database = database
        self.url = f"postgres://duebell@127.0.0.1:{self.port}/duebell?disable_server_side_cursors=true"

    def prepare(self):
        lines = [
            "[databases]",
            f"duebell = host=127.0.0.1 port={self.database.port} dbname=postgres user=duebell",
            "[pgbouncer]",
            "listen_addr = 127.0.0.1",
            f"listen_port = {self.port}",
            "unix_socket_dir =",
            "auth_type = any",
            "pool_mode = transaction",
            "default_pool_size = 4",
            "server_reset_query_always = 1",
        ]
        (self.folder / "pgbouncer.ini").write_text("\n".join(lines) + "\n")

    def command(self):
        return ["pgbouncer", "pgbouncer.ini"]


def test_the_cluster_migrates_sends_expires_and_exports_through_pgbouncer(program, mail):
    program("pgbouncer")
    with (
        PostgreSQL(timezone="Asia/Tokyo") as database,  # Each transaction must be given UTC again.
        Installation("cluster", postgresql=PgBouncer(database), EMAIL_URL=mail.url) as duebell,
    ):
        duebell.start()
        api, before = duebell.api, len(mail.messages)
        users = [new_user(duebell) for _ in range(REPEATS)]
        for user in users:
            api.post("/reminders", reminder_for(user, time.time() + 2), expect=201)
            van = api.post("/resources", {"name": f"Van of {user['email']}"}, expect=201)
            terms = {"resource_id": van["id"], "holder_id": user["id"], "duration_seconds": 2}
            lease = api.post("/leases", terms, expect=201)
        arrived = mail.wait_for(before + 2 * REPEATS, PATIENCE)[before:]

        assert sorted(message.recipient for message in arrived) == sorted(2 * [user["email"] for user in users])
        stored = api.get(f"/leases/{lease['id']}", expect=200)
        assert (stored["status"], stored["ends_at"]) == ("expired", lease["ends_at"])
        assert duebell.run("export_reminders").stdout.count("Water the plants") == REPEATS
        assert "Traceback" not in duebell.logs()
        assert "ERROR:" not in (database.folder / "log").read_text()  # A sweep that failed would only have run again.
