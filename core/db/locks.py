"""A row lock that writers share, which Django's ORM does not offer, and its exclusive counterpart.

PostgreSQL lets a new sharer of a row pass someone who waits for it exclusively, so a busy row would never come free.
Advisory locks are granted in order of arrival. Sharers therefore take one of those too, and it serves as the queue.
"""

from typing import TypeVar
from uuid import UUID

from django.db import DEFAULT_DB_ALIAS, connections, router
from django.db.models import Model, QuerySet
from django.db.models.functions import Coalesce

from core.errors import NoSuchRow

M = TypeVar("M", bound=Model)

# The order in which rows are locked, for those that are found by another column. Given plain "id" in an
# `indexed_transaction`, PostgreSQL would walk the whole table by its primary key to save the sort.
BY_ID = Coalesce("id", "id")

# The key of a row's queue. Rows share 64 of them, which is how many locks PostgreSQL plans for in a transaction.
QUEUE = "hashtext('duebell rows'), hashtext({id}::text) & 63"

# A `lock` for `core.db.sql`, after a clause with no order or limit. It keeps `fetch_exclusively` from taking the rows
# until the transaction ends. Any number of transactions can hold it at once, and it does not get in the way of
# `no_key=True` or of an ordinary update. If it has to wait, the clause is checked again afterwards.
FOR_KEY_SHARE = f"AND pg_advisory_xact_lock_shared({QUEUE.format(id='id')}) IS NOT NULL FOR KEY SHARE"
# The `lock` with which a sweep takes its batch.
SKIP_LOCKED = "FOR NO KEY UPDATE SKIP LOCKED"


def advisory_lock(name: str, key: str = "") -> None:
    """Hold a named lock until the transaction ends. SQLite has one writer, and needs none."""
    connection = connections[DEFAULT_DB_ALIAS]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtext(%s), hashtext(%s))", [f"duebell {name}", key])


def fetch_exclusively(rows: QuerySet[M], key: UUID) -> M:
    """Fetch a row once those who share it have finished, and hold it until the transaction ends."""
    # A row that is free is taken without its queue, which would also hold up writers of other rows.
    if found := rows.select_for_update(skip_locked=True).filter(id=key).first():
        return found
    connection = connections[router.db_for_write(rows.model)]
    if connection.vendor == "postgresql":
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT pg_advisory_xact_lock({QUEUE.format(id='%s::uuid')})", [key])
    if found := rows.select_for_update().filter(id=key).first():
        return found
    raise NoSuchRow(rows.model, {"id": key})
