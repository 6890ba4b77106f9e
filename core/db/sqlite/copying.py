"""Streaming one SQLite table into its PostgreSQL twin, and checking that every value arrived."""

import json
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Any

import psycopg

from core.errors import Conflict

REPORT_EVERY = 2000  # Rows.

COLUMNS = """
    SELECT relname, array_agg(attname::text ORDER BY attnum), array_agg(typname::text ORDER BY attnum)
    FROM pg_class JOIN pg_attribute ON attrelid = pg_class.oid JOIN pg_type ON pg_type.oid = atttypid
    WHERE relkind = 'r' AND relnamespace = (SELECT oid FROM pg_namespace WHERE nspname = current_schema())
        AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
    GROUP BY relname ORDER BY relname
"""
# How to drop, and how to make again, each foreign key and each index that is not part of a constraint.
INDEXES = """
    SELECT format('ALTER TABLE %%s DROP CONSTRAINT %%I', conrelid::regclass, conname),
        format('ALTER TABLE %%s ADD CONSTRAINT %%I %%s', conrelid::regclass, conname, pg_get_constraintdef(oid))
    FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%(tables)s::regclass[])
    UNION ALL
    SELECT format('DROP INDEX %%s', indexrelid::regclass), pg_get_indexdef(indexrelid)
    FROM pg_index WHERE indrelid = ANY(%(tables)s::regclass[])
        AND indexrelid NOT IN (SELECT conindid FROM pg_constraint)
"""
# By type, how PostgreSQL gives a value back in the form that SQLite stores.
AS_IN_SQLITE = {
    "uuid": "replace({}::text, '-', '')",
    "timestamptz": "({} AT TIME ZONE 'UTC')::text",
    "date": "{}::text",
    "time": "{}::text",
    "jsonb": "{}::text",
    "inet": "host({})",
    "numeric": "{}::float8",
}


def _frozen(value: Any) -> Any:
    if isinstance(value, dict):
        return frozenset((key, _frozen(each)) for key, each in value.items())
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


_decode_json = json.JSONDecoder(parse_float=Decimal).decode
# For the types in which the two databases spell one value differently.
COMPARABLE: dict[str, Callable[[str], Any]] = {
    "timestamptz": datetime.fromisoformat,
    "time": lambda text: datetime.fromisoformat(f"2000-01-01 {text}"),
    "jsonb": lambda text: _frozen(_decode_json(text)),
}


@dataclass
class Table:
    name: str
    columns: list[str]
    types: list[str]

    @property
    def quoted(self) -> str:
        return f'"{self.name}"'

    def count(self, source: sqlite3.Connection) -> int:
        found = {name for (name,) in source.execute("SELECT name FROM pragma_table_info(?)", [self.name])}
        if odd := found.symmetric_difference(self.columns):
            raise Conflict(
                f"Nothing was moved. The table {self.name} is not as this version of Duebell makes it "
                f"(column {min(odd)}). Move with the version that last used the database."
            )
        return int(source.execute(f"SELECT count(*) FROM {self.quoted}").fetchone()[0])  # noqa: S608

    def copy(self, source: sqlite3.Connection, target: psycopg.Connection) -> Iterator[int]:
        """Copy and check the rows, one at a time. Now and then, yield how many more have been copied."""
        names = [f'"{column}"' for column in self.columns]
        every_row = f"SELECT {', '.join(names)} FROM {self.quoted}"  # noqa: S608
        number = 0
        with target.cursor().copy(f"COPY {self.quoted} ({', '.join(names)}) FROM STDIN") as copy:
            for number, row in enumerate(source.execute(every_row), 1):
                try:
                    copy.write_row(row)
                except psycopg.DataError as error:
                    raise Conflict(f"Nothing was moved. Row {number:,} of {self.name}: {error}.") from error
                if number % REPORT_EVERY == 0:
                    yield REPORT_EVERY
        values = [AS_IN_SQLITE.get(kind, "{}").format(name) for name, kind in zip(names, self.types, strict=True)]
        with target.cursor() as cursor:
            stored = cursor.execute(f"SELECT {', '.join(values)} FROM {self.quoted} LIMIT 0")  # noqa: S608
            types = [column.type_code for column in stored.description or ()]
            with cursor.copy(f"COPY (SELECT {', '.join(values)} FROM {self.quoted}) TO STDOUT (FORMAT BINARY)") as back:  # noqa: S608
                back.set_types(types)
                arrived = self._checksum(back.rows())
        if arrived != self._checksum(source.execute(every_row)):
            raise Conflict(f"Nothing was moved. PostgreSQL did not store the rows of {self.name} as SQLite has them.")
        yield number % REPORT_EVERY

    def _checksum(self, rows: Iterable[Sequence[Any]]) -> tuple[int, int]:
        """The count of the rows and the sum of their hashes, which no order changes. It holds within one process."""
        readers = [(index, COMPARABLE[kind]) for index, kind in enumerate(self.types) if kind in COMPARABLE]
        count = total = 0
        for row in rows:
            values = list(row)
            for index, read in readers:
                if values[index] is not None:
                    values[index] = read(values[index])
            count, total = count + 1, total + hash(tuple(values))
        return count, total

    def continue_ids(self, source: sqlite3.Connection, target: psycopg.Connection) -> None:
        """Go on from the highest id that SQLite ever gave out, so that a deleted row's is not used again."""
        for (last,) in source.execute("SELECT seq FROM sqlite_sequence WHERE name = ? AND seq > 0", [self.name]):
            for column in self.columns:  # Those with no sequence give NULL, for which setval does nothing.
                target.execute("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", [self.quoted, column, last])


def read_tables(target: psycopg.Connection) -> list[Table]:
    return [Table(*row) for row in target.execute(COLUMNS)]


@contextmanager
def indexes_put_off(tables: list[Table], target: psycopg.Connection) -> Iterator[None]:
    """Empty the tables for loading. Indexes and foreign keys come afterwards, which is faster than row by row."""
    names = [table.quoted for table in tables]
    target.execute("SET CONSTRAINTS ALL IMMEDIATE")  # A table with checks still to run cannot be altered.
    target.execute(f"TRUNCATE {', '.join(names)}")  # Of what the migrations put there.
    statements = target.execute(INDEXES, {"tables": names}).fetchall()
    for drop, _ in statements:
        target.execute(drop)
    yield
    for _, create in reversed(statements):
        target.execute(create)
