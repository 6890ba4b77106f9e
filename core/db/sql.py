"""SELECTs with a hand-written WHERE clause, for the few queries that nearly every request or batch makes.

Compiling a queryset, and making objects of wide rows, costs Django several times what the database spends. Use the ORM
unless a profile shows that cost. As with `raw()`, the router picks the database and no manager's filter applies.

A clause is constant text that calls the model's table `t`. Values go in as `%s`, and a set of ids as `= ANY(%s)`.
The statement is prepared, unless it is for a set of several: its plan then depends on how many they are.
"""

import json
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from datetime import UTC, datetime
from functools import cache
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

import orjson
from django.db import DEFAULT_DB_ALIAS, connections, models, router
from django.db.models.base import ModelState

M = TypeVar("M", bound=models.Model)
Param = UUID | str | int | datetime | set[UUID]
Where = str | tuple[str, ...]
Converter = Callable[[Any, Any, Any], Any]  # As `Field.from_db_value`.


class Statement(NamedTuple):
    text: str
    converters: list[tuple[int, Converter, type]]  # A column's position, and what makes its blank value.


def select(model: type[M], where: str, *params: Param, lock: str = "", **annotations: str) -> list[M]:
    """The objects that match. `where` may end with an order and a limit. `lock` is added on PostgreSQL only.

    As with `bulk.build`, the model's `__init__` is not run. It would take longer than the query. Each annotation is
    constant SQL in parentheses, and becomes an attribute.
    """
    alias, names = _database(model, lock), _field_names(model)
    objects, columns, names = [], (*names, *annotations.values()), (*names, *annotations)
    for row in _run(alias, model, columns, where, params, lock):
        obj, state = model.__new__(model), ModelState()
        state.adding, state.db = False, alias
        obj.__dict__ = dict(zip(names, row, strict=True), _state=state)
        objects.append(obj)
    return objects


def select_values(
    model: type[models.Model], names: tuple[str, ...], where: Where, *params: Param, lock: str = ""
) -> list[Any]:
    """The same as rows of values. A name such as `owner__role` joins that foreign key's table, as `owner`.

    A name in parentheses is constant SQL, such as a subquery that saves a round trip. Several clauses give the rows of
    each, in one statement, so that each can have its own index, order and limit. They take no lock.
    """
    return _run(_database(model, lock), model, names, where, params, lock)


def inserts_together() -> AbstractContextManager[None]:
    """Let the single rows that `bulk` inserts in this block share a round trip. They cannot be read until it ends."""
    db: Any = connections[DEFAULT_DB_ALIAS]
    return db.inserts_together() if db.vendor == "postgresql" else nullcontext()


def writing_behind() -> AbstractContextManager[None]:
    """Let this block go on while PostgreSQL stores a batch from `bulk`. It is all one transaction.

    Statements still run in order. The error of such a write is raised by the next one, or at the end of the block.
    """
    db: Any = connections[DEFAULT_DB_ALIAS]
    return db.writing_behind() if db.vendor == "postgresql" else nullcontext()


def _database(model: type[models.Model], lock: str) -> str:
    return router.db_for_write(model) if lock else router.db_for_read(model)


@cache
def _field_names(model: type[models.Model]) -> tuple[str, ...]:
    return tuple(field.attname for field in model._meta.concrete_fields)


def _run(
    alias: str, model: type[models.Model], names: tuple[str, ...], where: Where, params: Sequence[Param], lock: str
) -> list[Any]:
    db: Any = connections[alias]
    single = all(len(param) == 1 for param in params if isinstance(param, set))
    text, converters = _statement(db.vendor, model, names, where, lock, single)
    values = [_adapt(next(iter(each)) if single and isinstance(each, set) else each, db.vendor) for each in params]
    rows = list(map(list, db.run_prepared(text, values, keep_plan=single)))
    for row in rows:
        for position, convert, blank in converters:
            row[position] = convert(value, None, db) if (value := row[position]) else blank()
    return rows


@cache
def _statement(
    vendor: str, model: type[models.Model], names: tuple[str, ...], where: Where, lock: str, single_ids: bool
) -> Statement:
    if isinstance(where, tuple):
        parts = [_statement(vendor, model, names, each, lock, single_ids) for each in where]
        return Statement(" UNION ALL ".join(f"SELECT * FROM ({part.text}) AS part" for part in parts), parts[0][1])  # noqa: S608
    columns, joins, converters = [], {}, []
    for position, name in enumerate(names):
        if name.startswith("("):
            columns.append(name)
            continue
        relation, _, name = name.rpartition("__")
        field: Any = model._meta.get_field(relation or name)
        if relation:
            table = field.related_model._meta
            on = f'"{relation}"."{field.target_field.column}" = t."{field.column}"'
            joins[relation] = f' {"LEFT " if field.null else ""}JOIN "{table.db_table}" AS "{relation}" ON {on}'
            field = table.get_field(name)
        columns.append(f'"{relation or "t"}"."{field.column}"')
        if convert := _converter(field, vendor):
            converters.append((position, convert, type(convert(None, None, None))))
    if single_ids:
        where = where.replace("= ANY(%s)", "= %s")
    if vendor != "postgresql":
        where, lock = where.replace("= ANY(%s)", "IN (SELECT value FROM json_each(%s))"), ""
    source = f'"{model._meta.db_table}" AS t{"".join(joins.values())}'
    return Statement(f"SELECT {', '.join(columns)} FROM {source} WHERE {where} {lock}", converters)  # noqa: S608


def _converter(field: Any, vendor: str) -> Converter | None:
    if isinstance(field, models.ForeignKey):
        return _converter(field.target_field, vendor)
    if isinstance(field, models.DecimalField | models.DurationField):
        raise TypeError(f"{field} needs a converter here, as SQLite has no such type.")
    if isinstance(field, models.UUIDField) and vendor != "postgresql":
        return lambda value, expression, db: value and UUID(int=int(value, 16))
    if isinstance(field, models.JSONField):  # In the binary format, psycopg reads JSON itself.
        return None if vendor == "postgresql" else lambda value, expression, db: value and json.loads(value)
    return getattr(field, "from_db_value", None)


def _adapt(param: Param, vendor: str) -> Any:
    """Both databases read an id from its hex digits."""
    if isinstance(param, set):
        ids = [each.hex for each in param]
        return "{" + ",".join(ids) + "}" if vendor == "postgresql" else orjson.dumps(ids).decode()
    if isinstance(param, datetime) and vendor != "postgresql":
        return str(param.astimezone(UTC).replace(tzinfo=None))  # As Django stores times in SQLite.
    return param.hex if isinstance(param, UUID) else param
