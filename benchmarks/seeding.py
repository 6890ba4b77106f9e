"""Large tables, made quickly: PostgreSQL copies rows that the API has made."""

import psycopg


def sql(duebell, statement, *params):
    with psycopg.connect(duebell.postgresql.url, autocommit=True) as connection:
        cursor = connection.execute(statement, params or None)
        return cursor.fetchall() if cursor.description else None


def old_id(number="n"):
    """SQL for an id like Duebell's own, from early 2026, that rises with the number."""
    return f"(lpad(to_hex(1767225600000 + {number}), 12, '0') || '70008000000000000000')::uuid"


def clone(duebell, table, model_id, count, **expressions):
    """Add `count` copies of a row. Each of `expressions` is SQL for one column, in terms of the row number `n`."""
    listed = sql(duebell, "SELECT column_name FROM information_schema.columns WHERE table_name = %s", table)
    columns = {name: f'model."{name}"' for (name,) in listed} | {"id": old_id(), **expressions}
    names = ", ".join(f'"{name}"' for name in columns)
    sql(
        duebell,
        # The copies point at rows that are known to exist, so their foreign keys need no checks.
        "SET session_replication_role = replica; "
        f"INSERT INTO {table} ({names}) SELECT {', '.join(columns.values())} "
        f"FROM {table} AS model, generate_series(1::bigint, {count}) AS n WHERE model.id = '{model_id}'",
    )


def settle_in(duebell):
    """Leave the database as it would be had the rows come in over time."""
    sql(duebell, "VACUUM ANALYZE")
    sql(duebell, "CHECKPOINT")
