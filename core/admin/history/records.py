"""Archived records as a line in a list, and as a page."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import strip_tags
from django.utils.safestring import SafeString
from django.utils.text import capfirst

from core.admin.display import copyable, local_time
from core.admin.history import sentences
from core.admin.history.facts import facts_of, label_of, refs_in, show, values_of
from core.admin.history.links import archived_url
from core.admin.history.matching import HistorySearch, entries_for_ids, of_kinds
from core.admin.history.names import Names, models_by_name, noun_of
from core.admin.search import MAX_SHOWN, Hit, Results, Search
from core.archive.kinds import Kind, Ref, Values, kinds
from core.archive.packing import as_object
from core.models import AuditEntry
from core.models.archive import ArchivedRecord

MAX_ROWS = 200  # Of one table on a record's page.
MAX_IN_SECTION = 10


class Line(NamedTuple):
    id: UUID
    url: str
    noun: str
    title: str
    person: str  # A link to whose it is.
    status: str
    finished_at: datetime
    may_restore: bool


class Table(NamedTuple):
    heading: str
    columns: list[str]
    rows: list[list[str]]
    cut: bool


def list_url(**query: Any) -> str:
    return reverse("admin:core_archivedrecord_changelist", query=query)


def lines_of(entries: Iterable[ArchivedRecord], names: Names) -> list[Line]:
    entries = list(entries)
    records = names.open(entries)
    sentences.load_names([record for record in records if isinstance(record, AuditEntry)], names)
    names.load(Ref("user", entry.user_id) for entry in entries if entry.user_id and entry.kind != "audit")
    return [_line(entry, names) for entry in entries]


def _line(entry: ArchivedRecord, names: Names) -> Line:
    kind = kinds()[entry.kind]
    ref = Ref(kind.model._meta.model_name, entry.id)
    record, noun = names.record(ref), capfirst(noun_of(ref.model))
    title, person, status = names.name(ref), "", ""
    if isinstance(record, AuditEntry):
        title = _plain(sentences.sentence(record, names))
    elif record:
        person = names.link(Ref("user", entry.user_id)) if entry.user_id else ""
        status = "Deleted" if entry.deleted else kind.status(record)
    may_restore = names.actor.can(kind.restore_scope)
    return Line(entry.id, archived_url(entry.id), noun, title or noun, person, status, entry.finished_at, may_restore)


def page_of(entry: ArchivedRecord, names: Names) -> dict[str, Any]:
    """All that a record's page shows: its facts, what is stored inside it, and what was archived about it."""
    kind = kinds()[entry.kind]
    (line,) = lines_of([entry], names)
    record = names.record(Ref(kind.model._meta.model_name, entry.id))
    if record is None:
        return {"line": line, "too_new": True}
    if isinstance(record, AuditEntry):
        return {"line": line, "title": "Audit entry", **audit_page(record, names)}
    values = values_of(record, names)
    names.load(refs_in(values))
    tables = [
        _table(kind.labels.get(name, name), [as_object(model, row) for row in entry.data.get(name, ())], kind, names)
        for name, (model, _) in kind.children.items()
    ]
    for other in kinds().values():
        if other is not kind and any(model is other.model for model, _ in kind.companions):
            theirs = of_kinds(ArchivedRecord.objects.filter(parent_id=entry.id), [other.name])
            rows = names.open(theirs.filter(deleted=False).order_by("-id")[: MAX_ROWS + 1])
            tables.insert(0, _table(noun_of(other.model._meta.model_name, 2), rows[::-1], kind, names))
    return {
        "line": line,
        "facts": facts_of(values, kind.model, names),
        "tables": [table for table in tables if table.rows],
        "story": kind.story(record),
        "messages_about": section(names.request, entry.id, ["notification"], "Its messages"),
    }


def audit_page(entry: AuditEntry, names: Names) -> dict[str, Any]:
    sentences.load_names([entry], names)
    values = {"when": entry.at, "network_address": entry.ip, **sentences.details_of(entry)}
    facts = facts_of(values, models_by_name().get(entry.object_type), names)
    if entry.request_id:
        facts.append(("Request, as in the logs", copyable(entry.request_id, "Request id")))
    return {"sentence": sentences.sentence(entry, names), "facts": facts}


def _table(heading: str, records: list[Any], owner: Kind, names: Names) -> Table:
    """Newest first, with a column for each field that any row has a value in."""
    links = [field.removesuffix("_id") for _, field in (*owner.children.values(), *owner.companions)]
    without = [*links, *owner.internal_in_tables]
    rows: list[Values] = [values_of(record, names, without) for record in records[::-1][:MAX_ROWS]]
    names.load(refs_in(rows))
    model = type(records[0]) if records else None
    cells = [{name: show(name, value, owner.model, names) for name, value in row.items()} for row in rows]
    columns = [name for name in (cells[0] if cells else ()) if any(row[name] for row in cells)]
    labels = [owner.table_labels.get(name) or label_of(name, model) for name in columns]
    shown = [[row[name] for name in columns] for row in cells]
    return Table(capfirst(heading), [capfirst(label) for label in labels], shown, len(records) > MAX_ROWS)


def section(
    request: HttpRequest, key: UUID, listed: Sequence[str], heading: str, only_linked: Sequence[str] = ()
) -> dict[str, Any] | None:
    """The context of `admin/history/section.html`: the latest records of some kinds about a person or a thing."""
    names = Names(request)
    about = entries_for_ids([key], [key]).exclude(id=key).order_by("-id")
    shown, more = [], []
    for kind in (kinds()[name] for name in (*listed, *only_linked)):
        if names.actor.can(kind.read_scope):
            limit = MAX_IN_SECTION if kind.name in listed else 0
            entries = list(of_kinds(about, [kind.name])[: limit + 1])
            shown += entries[:limit]
            if len(entries) > limit:
                more.append((noun_of(kind.model._meta.model_name, 2), list_url(about=key, kind=kind.name)))
    return {"heading": heading, "lines": lines_of(shown, names), "more": more} if shown or more else None


def find_archived(search: Search, people: list[UUID]) -> Results:
    """Leases and reminders come first, as a person's many messages would crowd them out."""
    in_history = HistorySearch(search.request, search.text, people)
    found, readable = in_history.archived().order_by("-id"), {kind.name for kind in in_history.kinds}
    entries: list[ArchivedRecord] = []
    for group in ({"lease", "reminder"}, {"notification", "payment"}):
        if len(entries) <= MAX_SHOWN:
            entries += of_kinds(found, group & readable)[: MAX_SHOWN + 1 - len(entries)]
    hits = [
        Hit(
            line.title,
            line.url,
            [line.noun, _plain(line.person), line.status, local_time(line.finished_at)],
            "Archived",
        )
        for line in lines_of(entries, Names(search.request))
    ]
    return Results(hits, list_url(q=search.text))


def _plain(html: str) -> str:
    """Without its links. What is left is still escaped."""
    return SafeString(strip_tags(html))
