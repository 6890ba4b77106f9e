"""Writing and finding many rows at once, on both databases.

Django's `bulk_create` and `bulk_update` build an SQL expression for every value, which costs several times more than
the database's own work. These send the values as data. They skip `save()`, signals and database defaults.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import cache, lru_cache, partial
from itertools import islice
from operator import itemgetter
from typing import Any, TypeVar
from uuid import UUID

import orjson
from django.db import connections, models, router
from django.db.models.base import ModelState
from django.db.models.functions import Lower
from django.db.models.lookups import In

from core.db.fields import EncryptedField
from core.values.localtime import DAYS_KEPT

FEW = 2  # Up to this many rows, prepared statements cost less than `executemany`.
MANY = 10  # For fewer rows than this, COPY's extra round trip, or a statement of their own, costs more than it saves.
COPY_ROWS = 500  # The server stores these while the next are encrypted and encoded.
MAX_VARIABLES = 1000  # For one list. SQLite takes 32,766 in a statement, unless it was built for more.
SQLITE_BLANKS = {str: "''", bytes: "x''", int: "0", bool: "0", type(None): "NULL"}
ARRAY_AS_JSON = {UUID, str, int, bool, date, type(None)}
PLAIN_FIELDS = (models.CharField, models.TextField, models.IntegerField, models.BooleanField)

Field = models.Field[Any, Any]
Adapter = Callable[[Sequence[Any], Any], Iterable[Any]]
M = TypeVar("M", bound=models.Model)


def build(model: type[M], **values: Any) -> M:
    """The same as `model(**values)` at a fifth of the cost. Name relations by their `_id`; no signal is sent."""
    constants, factories = _defaults(model)
    obj = model.__new__(model)
    obj.__dict__ = attributes = constants | values
    if len(attributes) != len(constants):
        _check_names(model, values.keys())
    attributes["_state"] = ModelState()
    for name, factory in factories:
        if name not in values:
            attributes[name] = factory()
    return obj


def _check_names(model: type[models.Model], names: Set[str]) -> None:
    if not names <= _attnames(model):
        raise TypeError(f"{model.__name__} has no field named {', '.join(sorted(names - _attnames(model)))}.")


@cache
def _attnames(model: type[models.Model]) -> frozenset[str]:
    return frozenset(field.attname for field in model._meta.concrete_fields)


@cache
def _defaults(model: type[models.Model]) -> tuple[dict[str, Any], list[tuple[str, Callable[[], Any]]]]:
    fields = model._meta.concrete_fields
    factories = {field.attname: field.default for field in fields if field.has_default() and callable(field.default)}
    constants = {field.attname: None if field.attname in factories else field.get_default() for field in fields}
    return constants | {"_state": None}, list(factories.items())


def insert(objects: Sequence[models.Model]) -> None:
    """Insert objects of one model. They must have their primary keys."""
    if not objects:
        return
    fields = objects[0]._meta.concrete_fields
    alias = router.db_for_write(type(objects[0]))
    _insert(alias, type(objects[0]), _columns(objects, fields))
    for obj in objects:
        obj._state.adding, obj._state.db = False, alias


class _Shared(list[Any]):
    """A column that the caller gave as one value. It is converted, or encrypted, once."""


def insert_columns(model: type[models.Model], columns: Mapping[str, Sequence[Any]], **shared: Any) -> None:
    """Insert rows that are never needed as objects. Each has one value of each column, and the shared ones."""
    _check_names(model, columns.keys() | shared.keys())
    if count := len(next(iter(columns.values()))):
        every = {**columns, **{name: _Shared([value] * count) for name, value in shared.items()}}
        _insert(router.db_for_write(model), model, [every[field.attname] for field in model._meta.concrete_fields])


def _insert(alias: str, model: type[models.Model], columns: Iterable[Sequence[Any]]) -> None:
    """`columns` are in the order of the model's fields."""
    db: Any = connections[alias]
    fields = []
    lazy: list[Iterable[Any]] = []
    for (field, adapter), column in zip(_adapters(model, db.vendor), columns, strict=True):
        # Both drivers spend as long on a NULL as on a value, and about half of a new row is NULL.
        if not (field.null and column[0] is None and _is_constant(column)):
            fields.append(field)
            if adapter and type(column) is _Shared:
                lazy.append([*adapter(column[:1], db)] * len(column))
            else:
                lazy.append(adapter(column, db) if adapter else column)
    target = f'"{model._meta.db_table}" ({", ".join(_quoted(fields))})'
    many = len(column) >= MANY
    if many and db.vendor == "postgresql":
        types, rows = [_postgresql_type(field, db.alias) for field in fields], zip(*lazy, strict=True)
        with db.writing_behind():
            for _ in range(0, len(column), COPY_ROWS):
                db.copy_rows(target, types, islice(rows, COPY_ROWS))
    else:
        slots, bound = _slots(list(map(list, lazy)))
        _execute(db, f"INSERT INTO {target} VALUES ({', '.join(slots)})", bound)  # noqa: S608


@cache
def _adapters(model: type[models.Model], vendor: str) -> list[tuple[Field, Adapter | None]]:
    return [(field, _adapter(field, vendor)) for field in model._meta.concrete_fields]


def _slots(columns: Sequence[Sequence[Any]]) -> tuple[list[str], list[tuple[Any, ...]]]:
    """Each column's place in a statement, and the rows of values to bind. With `MANY` rows, this is for SQLite only.

    A column that is blank in every row is then written into the statement. Many are, and binding a value is slow.
    """
    if len(columns[0]) < MANY:
        return ["%s"] * len(columns), list(zip(*columns, strict=True))
    slots, bound = [], []
    for column in columns:
        blank = not column[0] and _is_constant(column) and SQLITE_BLANKS.get(type(column[0]))
        slots.append(blank or "%s")
        if not blank:
            bound.append(column)
    return slots, list(zip(*bound, strict=True))


def update(objects: Sequence[models.Model], names: Iterable[str]) -> None:
    """Write the named fields of objects of one model."""
    if not objects:
        return
    db: Any = connections[router.db_for_write(type(objects[0]))]
    meta = objects[0]._meta
    fields: list[Any] = [*map(meta.get_field, names), meta.pk]
    columns = [_adapt(field, column, db) for field, column in zip(fields, _columns(objects, fields), strict=True)]
    *targets, key = _quoted(fields)
    if db.vendor == "postgresql" and len(objects) > 1:
        _update_from_arrays(db, meta.db_table, fields, columns)
        return
    if len(objects) >= MANY and all(map(_is_constant, columns[:-1])):
        slots, where = ["%s"] * len(targets), "IN (SELECT value FROM json_each(%s))"
        bound = [(*(column[0] for column in columns[:-1]), orjson.dumps(columns[-1]).decode())]
    else:
        (slots, bound), where = _slots(columns), "= %s"
    assignments = ", ".join(f"{target} = {slot}" for target, slot in zip(targets, slots, strict=False))
    _execute(db, f'UPDATE "{meta.db_table}" SET {assignments} WHERE {key} {where}', bound)  # noqa: S608


def _update_from_arrays(db: Any, table: str, fields: Sequence[Field], columns: Sequence[Sequence[Any]]) -> None:
    """A column that is the same in every row goes once, and the others go as arrays. The last one is the key."""
    *targets, key = _quoted(fields)
    shared, arrays = {}, {}
    for target, field, column in zip([*targets, key], fields, columns, strict=True):
        if target != key and _is_constant(column):
            shared[target] = column[0]
        else:
            arrays[target] = (f"%s::{_postgresql_type(field, db.alias)}[]", _array(column))
    assignments = ", ".join(f"{target} = {'%s' if target in shared else 'v.' + target}" for target in targets)
    db.write(
        f'UPDATE "{table}" AS t SET {assignments} '  # noqa: S608
        f"FROM unnest({', '.join(cast for cast, _ in arrays.values())}) AS v({', '.join(arrays)}) "
        f"WHERE t.{key} = v.{key}",
        [*shared.values(), *(values for _, values in arrays.values())],
    )


def delete(model: type[models.Model], name: str, values: Iterable[Any]) -> int:
    """Delete the rows whose named field has one of these values, in one statement.

    Django would first load the rows, to follow what points at them.
    """
    db = connections[router.db_for_write(model)]
    field: Any = model._meta.get_field(name)
    condition, params = _any_of(f'"{field.column}"', field, values, db)
    if field.null:  # Its index may be partial, and SQLite uses that only where the query says so.
        condition += f' AND "{field.column}" IS NOT NULL'
    with db.cursor() as cursor:
        cursor.execute(f'DELETE FROM "{model._meta.db_table}" WHERE {condition}', params)  # noqa: S608
        return int(cursor.rowcount)


def _any_of(column: str, field: Field, wanted: Iterable[Any], db: Any) -> tuple[str, Sequence[Any]]:
    values = _adapt(field, list(wanted), db)
    if db.vendor == "postgresql":
        return f"{column} = ANY(%s::{_postgresql_type(field, db.alias)}[])", [_array(values)]
    if len(values) > MAX_VARIABLES:
        return f"{column} IN (SELECT value FROM json_each(%s))", [orjson.dumps(values).decode()]  # noqa: S608
    return f"{column} IN ({', '.join(['%s'] * len(values))})", values


class AnyOf(models.Lookup[Any]):
    """`field__any=values`: like `__in`, but the list is not compiled value by value."""

    lookup_name = "any"
    prepare_rhs = False

    def as_sql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = self.process_lhs(compiler, connection)
        condition, values = _any_of(column, self.lhs.output_field, self.rhs, connection)
        return condition, (*params, *values)


def one_of(field: str, choices: Sequence[str], *, narrowed: bool) -> models.Q:
    """A filter on a column of lower-case choices. Where another has `narrowed` the rows, that one's index is used.

    SQLite has no statistics to go by, and would as soon walk every row with this choice as one user's few.
    A function around the column hides its index.
    """
    return models.Q(In(Lower(field), choices)) if narrowed else models.Q(**{f"{field}__in": choices})


def _is_constant(column: Sequence[Any]) -> bool:
    first = column[0]
    if isinstance(first, datetime) and first.tzinfo is not UTC:  # Zoned times compare without their fold.
        return all(value is first for value in column)
    return column.count(first) == len(column)


def _array(values: Sequence[Any]) -> str | list[Any]:
    """The driver quotes an array item by item. Where nothing needs escaping, its items are written as in JSON."""
    types = set(map(type, values))
    if types == {bytes}:
        return "{" + ",".join([rf"\\x{value.hex()}" for value in values]) + "}"
    kinds = types - ARRAY_AS_JSON
    # orjson would round the offsets of zones that count them in seconds.
    if not kinds or (kinds == {datetime} and all(value.tzinfo is UTC for value in values if value)):
        with suppress(orjson.JSONEncodeError):  # Half a surrogate pair, which the driver will refuse.
            if "\\" not in (items := orjson.dumps(values).decode()[1:-1]):
                return f"{{{items}}}"
    return list(values)


def _execute(db: Any, statement: str, rows: list[tuple[Any, ...]]) -> None:
    if len(rows) <= FEW:
        for row in rows:
            db.run_prepared(statement, row)
    else:
        with db.cursor() as cursor:
            cursor.executemany(statement, rows)


def _quoted(fields: Sequence[Field]) -> list[str]:
    return [f'"{field.column}"' for field in fields]


@cache
def _postgresql_type(field: Field, alias: str) -> str:
    return str(field.db_type(connections[alias])).partition("(")[0]


def _columns(objects: Sequence[models.Model], fields: Sequence[Field]) -> Iterator[tuple[Any, ...]]:
    return zip(*map(itemgetter(*(field.attname for field in fields)), map(vars, objects)), strict=True)


def _adapt(field: Field, values: Sequence[Any], db: Any) -> Sequence[Any]:
    adapter = _adapter(field, db.vendor)
    return values if adapter is None else list(adapter(values, db))


@cache
def _adapter(field: Field, vendor: str) -> Adapter | None:
    """How a column of Python values becomes what the driver takes, or None where the driver takes them as they are."""
    if isinstance(field, models.ForeignKey):
        return _adapter(field.target_field, vendor)
    if isinstance(field, EncryptedField):
        return lambda values, db: map(field.get_prep_value, values) if any(values) else [b""] * len(values)
    if isinstance(field, PLAIN_FIELDS):
        return None
    if isinstance(field, models.UUIDField):
        return None if vendor == "postgresql" else lambda values, db: [value and value.hex for value in values]
    if isinstance(field, models.DateTimeField):
        return None if vendor == "postgresql" else _as_utc_texts
    return partial(_prepared, field)


def _prepared(field: Field, values: Sequence[Any], db: Any) -> list[Any]:
    # In JSON, only empty values are sure to be written alike where they compare equal: 1 equals True.
    is_json = isinstance(field, models.JSONField)
    if values and (values[0] in (None, [], {}) or (type(values[0]) is tuple and not is_json)) and _is_constant(values):
        prepared = field.get_db_prep_save(values[0], db)
        if hasattr(prepared, "dumps"):  # psycopg's wrapper for JSON, which COPY writes out again for each row.
            prepared = type(prepared)(values[0], dumps=orjson.dumps)
        return [prepared] * len(values)
    return [field.get_db_prep_save(value, db) for value in values]


def _as_utc_texts(values: Sequence[datetime | None], db: Any) -> list[str | None]:
    if values and values[0] and _is_constant(values):
        return [_as_text(values[0].astimezone(UTC))] * len(values)
    # Zoned times compare without their fold.
    return [_as_text(value.astimezone(UTC)) if value else None for value in values]


@lru_cache(DAYS_KEPT)
def _as_text(utc: datetime) -> str:
    """As Django stores times in SQLite."""
    return utc.isoformat(" ").removesuffix("+00:00")
