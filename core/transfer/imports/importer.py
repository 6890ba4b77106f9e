"""What an app supplies to have its records imported."""

from collections.abc import Callable, Collection, Container, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from enum import StrEnum
from functools import cached_property
from operator import attrgetter
from typing import Any, ClassVar, NamedTuple, TypeVar
from uuid import UUID

import orjson
from django import forms
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from core.actors import Actor
from core.errors import NotFound, Problem
from core.models import Record
from core.registry import registered_subclasses
from core.transfer.exports import exporters
from core.transfer.imports.questions import Question
from core.transfer.tables import Field, Table
from core.transfer.tables.times import unused_time_warnings
from core.values.localtime import clean_zone, day_start, zone, zone_names
from core.values.text import count_of

T = TypeVar("T")
Version = tuple[object, ...]  # A record's id, and values of which one differs after any change that a row could notice.

LABELS = {"id": "Duebell's own id", "timezone": "Time zone", "metadata": "Metadata as JSON"}


def _zones() -> list[tuple[str, str]]:
    return [("", f"The usual one ({settings.DEFAULT_TIMEZONE})"), *((name, name) for name in zone_names())]


class SettingsForm(forms.Form):
    """The importer's settings, as the import page asks for them. Each field cleans to a plain value."""

    timezone = forms.ChoiceField(
        label="Time zone", required=False, choices=_zones, help_text="For rows that name none."
    )


class Clue(NamedTuple):
    """A sign that a row and a record are the same: these fields are equal, and that one is spelt much alike."""

    equal: tuple[str, ...]
    similar: str = ""


class Outcome(StrEnum):
    CREATED = "created"
    UPDATED = "updated"
    UNCHANGED = "unchanged"

    @classmethod
    def of_change(cls, changed: Collection[str]) -> "Outcome":
        return cls.UPDATED if set(changed) - {"metadata"} else cls.UNCHANGED


@dataclass(slots=True)
class Item:
    """One row on its way in."""

    number: int
    values: dict[str, Any]  # By field, for the mapped ones but `id` and `external_id`.
    extra: dict[str, str]  # By column, for the unmapped ones that have a value.
    error: str
    suspect: Mapping[str, tuple[str, str]]  # As in `tables.Record`. An exported record may really hold such text.
    external_id: str = ""  # As given or, where the file has none, made from the row.
    id: UUID | None = None  # Set where the row names a stored record by Duebell's own id.
    has_own_id: bool = True  # False where `external_id` was made from the row.
    stored: Any = None  # The record that it matches.
    archived: bool = False  # `stored` is a copy from the archive.
    answer: str = ""  # To a question about this row.
    question: Question | None = None
    version: Version | None = None  # Of its record, if applying the row to that would change and report nothing.

    def ask(self, question: Question) -> None:
        self.question, self.error = question, question.cause(self.number)

    def reject(self, problem: Problem) -> None:
        if isinstance(problem, Question):
            self.ask(problem)
        else:
            self.error = problem.message

    @property
    def key(self) -> str:
        return str(self.id) if self.id else self.external_id


@dataclass
class Importer:
    """One import of one kind of record. It turns batches of items into calls of the app's services."""

    name: ClassVar[str]
    title: ClassVar[str] = ""  # What the import page offers it as, where its name does not say enough.
    model: ClassVar[type[Record]]
    scope: ClassVar[str]
    fields: ClassVar[Sequence[Field]]  # With `id`, `external_id` and `metadata` among them.
    expected: ClassVar[Sequence[str]] = ()  # Fields that need a column unless they are left out on purpose.
    stand_ins: ClassVar[Mapping[str, str]] = {}  # For one of those, a field whose column will do instead.
    id_may_be_blank: ClassVar[bool] = False
    subject: ClassVar[str] = ""  # What `same_subject` compares, as a message names it.
    related: ClassVar[Sequence[str]] = ()  # The relations that `str` and `describe` read, beyond those of `stored`.
    clues: ClassVar[Sequence[Clue]] = ()  # The strongest first.
    naming: ClassVar[Sequence[str]] = ("title", "name", "email")  # The fields by which a question names a row.
    labels: ClassVar[dict[str, str]] = {}  # What the import page calls the fields whose names are not plain words.
    settings_form: ClassVar[type[SettingsForm]] = SettingsForm

    actor: Actor
    id_space: str
    dry_run: bool
    unmapped: Collection[str]  # The columns that go into metadata.
    given: dict[str, Any]  # The settings of this run.
    settings: dict[str, Any]  # Those, over the ones that the source remembers.
    proposed: Collection[str] = ()  # The settings that the import page filled in by itself.
    mapping: Mapping[str, str] = field(default_factory=dict)  # By field, its column. One left out on purpose has "".
    keys_in_file: Container[str] = ()  # The key of every row, known before the first batch is applied.
    seen: set[int] = field(default_factory=set)  # What `see` has noted.
    messages_today: int = 0
    zone_name: str = field(init=False)
    midnight: datetime = field(init=False)  # The end of today.

    def __post_init__(self) -> None:
        self.zone_name = clean_zone(name) if (name := self.settings.get("timezone")) else ""
        local = zone(self.zone_name or settings.DEFAULT_TIMEZONE)
        self.midnight = day_start(timezone.now().astimezone(local).date() + timedelta(days=1), local)

    @classmethod
    def stored(cls) -> QuerySet[Any]:
        return cls.model._default_manager.filter(deleted_at=None)

    @classmethod
    def proposals(cls, uploader: Any, remembered: Mapping[str, Any]) -> dict[str, Any]:
        """The settings that the import page fills in for this user, beyond those that the source remembers."""
        return {}

    @classmethod
    def current_settings(cls, settings: Mapping[str, Any]) -> dict[str, Any]:
        """The settings, with whatever they refer to under the name that it has now."""
        return dict(settings)

    @classmethod
    def identity(cls, item: Item) -> Sequence[object]:
        """What tells a row that has no id from the others, and stays the same in the next edition."""
        raise NotImplementedError

    @classmethod
    def same_subject(cls, item: Item) -> bool | None:
        """Whether the row and its stored record are about the same thing. None where the row does not tell."""
        return None

    @classmethod
    def label(cls, name: str) -> str:
        return cls.labels.get(name) or LABELS.get(name) or name.replace("_", " ").capitalize()

    @classmethod
    def can_be_missing(cls, external_id: str) -> bool:
        """Whether each edition of a list is expected to have this record."""
        return True

    def describe(self, record: Any) -> dict[str, Any]:
        """A stored record's values, by field, as a file would give them."""
        return {name: read(record) for name, read in self._readers.items()}

    def describe_row(self, item: Item) -> dict[str, Any]:
        """A row's values, to compare with those that `describe` gives."""
        return item.values

    @cached_property
    def _readers(self) -> dict[str, Callable[[Any], Any]]:
        exporter = exporters().get(self.name)
        columns = {column.name: column.of for column in exporter.columns} if exporter else {}
        names = [each.name for each in self.fields if each.name not in ("id", "external_id", "metadata")]
        return {
            name: columns.get(name, attrgetter(name)) for name in names if name in columns or hasattr(self.model, name)
        }

    def match_further(self, items: Sequence[Item]) -> None:
        """Set `stored` for rows that their key did not match, where another way leaves no doubt."""

    def see(self, items: Sequence[Item]) -> None:
        """Called with every batch of the file before the first is applied."""

    def other_inputs(self) -> Sequence[object] | None:
        """What decides a row's outcome, beyond the row, the options and its record. None if rows get no `version`."""
        return None

    def versions(self, external_ids: Collection[str]) -> dict[str, tuple[Version, Any]]:
        """By external id, the present version of the list's stored record, and as much of it as `pass_over` needs."""
        raise NotImplementedError

    def pass_over(self, unchanged: Sequence[Any]) -> None:
        """Add to the summary the records whose rows are known to change nothing, and so are not applied."""

    def check_columns(self, table: Table, mapping: Mapping[str, str]) -> list[str]:
        """Warnings about how the columns are mapped, or a refusal. A field left out on purpose has ""."""
        return unused_time_warnings(table, self.unmapped)

    def apply(self, items: Sequence[Item]) -> list[Outcome | Problem]:
        """Write one batch, inside a transaction. In a dry run it is rolled back, so later batches do not see it.

        Leave each item's `stored` as it was read: the list of changes compares it with what is saved.
        """
        raise NotImplementedError

    def due_today(self) -> str:
        """`messages_today` as a sentence."""
        count = self.messages_today
        return f"{count_of(count, 'message')} {'would' if self.dry_run else 'will'} go today."

    def figures(self) -> dict[str, int]:
        """Further counts for the summary, once every batch has been applied."""
        return {}

    def notes(self) -> list[str]:
        """How cells were read, where that is not plain, once every batch has been applied."""
        return []

    def warnings(self) -> list[str]:
        """What the person should know about the rows that got in, as sentences."""
        return []

    def metadata(self, item: Item) -> dict[str, Any]:
        """The stored metadata, with what the file's columns say in place of what they said before."""
        found: dict[str, Any] = item.stored.metadata if item.stored else {}
        if text := item.values.get("metadata"):
            try:
                parsed = orjson.loads(text)
            except orjson.JSONDecodeError:
                parsed = None
            found = parsed if isinstance(parsed, dict) else found | {"metadata": text}
        if item.id:  # The other columns of an export are Duebell's own, and say nothing new.
            return found
        return {name: value for name, value in found.items() if name not in self.unmapped} | item.extra


def write_without_orphans(
    items: Sequence[Item], write: Callable[[Sequence[Item]], tuple[dict[int, T | Problem], bool]]
) -> dict[int, T | Problem]:
    """Write rows so that a rejected one leaves nothing behind, such as a user who was created only for it.

    `write` gives the result for each row's number, and whether all that it created on the way is in use. If not, its
    work is taken back and done again without the rejected rows.
    """
    written: dict[int, T | Problem] = {}
    while items:
        with transaction.atomic():
            results, tidy = write(items)
            transaction.set_rollback(not tidy)
        written |= results
        items = [] if tidy else [item for item in items if not isinstance(results[item.number], Problem)]
    return written


def importers() -> dict[str, type[Importer]]:
    return {importer.name: importer for importer in registered_subclasses(Importer)}


def importer_named(name: str) -> type[Importer]:
    if name not in importers():
        raise NotFound(f"Only these can be imported: {', '.join(sorted(importers()))}.")
    return importers()[name]
