from typing import TYPE_CHECKING, Any

from django.db import models


class WordsField(models.Field[Any, Any]):
    """A tuple of strings that hold no commas. Most are empty, and cost less to read and write than JSON would."""

    if TYPE_CHECKING:

        def __get__(self, instance: Any, owner: Any) -> tuple[str, ...]: ...  # type: ignore[override]

    def get_internal_type(self) -> str:
        return "TextField"

    def get_default(self) -> tuple[str, ...]:
        return ()

    def get_prep_value(self, value: tuple[str, ...]) -> str:
        return ",".join(value)

    def from_db_value(self, value: str, expression: Any, connection: Any) -> tuple[str, ...]:
        return tuple(value.split(",")) if value else ()


class EventUid(models.Func):
    """The part of a calendar reminder's external id that names its event. It has no parameter, so it can be indexed."""

    template = "split_part(%(expressions)s, '|', 1)"
    output_field = models.TextField()

    def as_sqlite(self, compiler: Any, connection: Any, **context: Any) -> Any:
        template = "substr(%(expressions)s, 1, instr(%(expressions)s || '|', '|') - 1)"
        return self.as_sql(compiler, connection, template=template, **context)
