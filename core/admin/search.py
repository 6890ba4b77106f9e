"""What an app gives to the search box, and searching a list by the rows that it points at."""

from collections.abc import Callable, Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple, TypeVar
from uuid import UUID

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest
from django.utils.html import format_html

from core.admin.display import local_time
from core.db.fields import as_id
from core.db.matching import fold, words_of

T = TypeVar("T")

MAX_LISTED = 5000
MAX_QUERY_LENGTH = 255
MAX_SHOWN = 8  # Of each kind. Fetch one more, so that the page knows whether there are more.
MAX_DECRYPTED = 2000  # Rows of one set that a search reads, where the words are encrypted.
NO_ROWS = Q(pk__in=[])


class Search:
    """One use of the search box."""

    def __init__(self, request: HttpRequest, text: str) -> None:
        self.request, self.text = request, text.replace("\0", "").strip()[:MAX_QUERY_LENGTH]
        self.id = as_id(self.text)  # If an id was typed.
        self._results: dict[object, Any] = {}

    def once(self, find: Callable[[str], T]) -> T:
        """`find(text)`, worked out only for the first source that asks."""
        if find not in self._results:
            self._results[find] = find(self.text)
        result: T = self._results[find]
        return result


class Hit(NamedTuple):
    title: str
    url: str
    details: Sequence[object] = ()  # What tells it from others of its name. Empty ones are left out.
    badge: str = ""
    tone: str = ""  # The badge's colour.


class Results(NamedTuple):
    hits: Sequence[Hit]
    more_url: str = ""  # The list that has them all.


class SearchSource(NamedTuple):
    """One kind of thing that the search box finds. An app adds one with `register_lazy(SearchSource, path)`."""

    position: int
    scope: str
    heading: str
    searched: str | Callable[[HttpRequest], str]  # What is looked at, and what is not, as a sentence.
    find: Callable[[Search], Results]


def when(words: str, moment: date | None) -> str:
    """A hit's detail such as "Ends 8 Jan 2027", or nothing where there is no such time."""
    return format_html("{} {}", words, local_time(moment)) if moment else ""


def with_words(text: str, rows: Iterable[tuple[UUID, str]]) -> list[UUID]:
    """The ids of the rows that have every word of the text. For encrypted columns, which SQL cannot read."""
    words = [fold(word) for word in words_of(text)]
    return [key for key, value in rows if all(map(fold(value).__contains__, words))]


def with_ids(ids: Iterable[UUID]) -> Q:
    """Rows with these ids. Beside an OR, an empty list would make SQLite read the whole table."""
    return Q(id__any=listed) if (listed := list(ids)) else NO_ROWS


class Matches:
    """The rows that a search found, read once however many tables point at them."""

    def __init__(self, rows: QuerySet[Any]) -> None:
        self.rows = rows
        self.ids = list(rows.order_by().values_list("pk", flat=True)[: MAX_LISTED + 1])

    @property
    def are_few(self) -> bool:
        """Whether `ids` has them all."""
        return len(self.ids) <= MAX_LISTED

    def named_in(self, *fields: str) -> Q:
        """Rows where any of these keys names one of the matches, however many there are.

        Given the ids of a few, the database goes straight to their rows. Rows of many are common enough to be met
        early in a walk through the table.
        """
        if not self.ids:
            return NO_ROWS
        if self.are_few:
            return Q(*((f"{field}__any", self.ids) for field in fields), _connector=Q.OR)
        # One look-up for each row. With IN, or an EXISTS for each field, PostgreSQL would first gather every match.
        return Q(Exists(self.rows.filter(pk__in=[OuterRef(field) for field in fields])))


def pointing_at(matches: QuerySet[Any], *fields: str) -> Q:
    return Matches(matches).named_in(*fields)
