"""Searching the archive and the audit trail. Their text is encrypted, so a search finds ids, then their entries."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any
from uuid import UUID

from django.apps import apps
from django.contrib import admin
from django.contrib.auth import get_user_model
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from core.admin.base import actor_of
from core.admin.history.names import models_by_name
from core.admin.search import MAX_DECRYPTED, Search, with_words
from core.archive import finding
from core.archive.kinds import Kind, kinds
from core.db.bulk import one_of
from core.db.matching import has_words
from core.models import AuditEntry
from core.models.archive import ArchivedRecord, Mention
from core.models.writes import BY_A_PERSON

MAX_NAMED = 200  # People, or things of one kind, that one search follows.
MAX_RECORDS = 1000  # Their latest records of one kind, whose audit entries are looked up.


def _among(field: str, ids: Collection[Any]) -> Q:
    return Q(**{f"{field}__any": ids, f"{field}__isnull": False})


def entries_for_ids(people: Collection[UUID], things: Collection[UUID], external_id: str = "") -> QuerySet[Any]:
    """The entries that concern these people, or that are, belong to or are about these things."""
    entries = ArchivedRecord.objects.values("id")
    found: list[Any] = [entries.filter(external_id=external_id)]
    if people:
        found += [entries.filter(_among(field, people)) for field in ("user_id", "subject_id")]
        found.append(Mention.objects.filter(user_id__any=people).values("record_id"))
    if things:
        found += [entries.filter(_among(field, things)) for field in ("id", "parent_id", "subject_id")]
    return ArchivedRecord.objects.filter(id__in=found[0].union(*found[1:], all=True))


def of_kinds(entries: QuerySet[Any], names: Iterable[str]) -> QuerySet[Any]:
    return entries.filter(one_of("kind", list(names), narrowed=True))


class HistorySearch(Search):
    """The people and things that a text names, as far as the viewer may search for them."""

    def __init__(self, request: HttpRequest, text: str, people: list[UUID] | None = None) -> None:
        """`people` saves searching for them again, where the caller has done so."""
        super().__init__(request, text)
        self.kinds = [kinds()[name] for name in finding.readable_kinds(actor_of(request))]
        self.too_many = False
        self._named: dict[Any, list[UUID]] = {} if people is None else {get_user_model(): people[:MAX_NAMED]}

    def named(self, model: Any) -> list[UUID]:
        """What the search of this model's own list finds."""
        if self.id:
            return [self.id]
        if model not in self._named:
            page, ids = admin.site.get_model_admin(model), []
            if page.has_view_permission(self.request):
                rows = model._base_manager.all()
                if page.search_fields:
                    rows = page.get_search_results(self.request, rows, self.text)[0]
                else:
                    rows = rows.filter(has_words(self.text, "name"))
                ids = list(rows.order_by().values_list("pk", flat=True)[: MAX_NAMED + 1])
            self.too_many |= len(ids) > MAX_NAMED
            self._named[model] = ids[:MAX_NAMED]
        return self._named[model]

    @property
    def people(self) -> list[UUID]:
        return self.named(get_user_model())

    def archived(self) -> QuerySet[ArchivedRecord]:
        """Archive entries of every kind. The caller keeps to those that the viewer may read."""
        things = [key for kind in self.kinds for key in (*self._subjects(kind), *self._titled_in_archive(kind))]
        return entries_for_ids(self.people, {*things, *filter(None, [self.id])}, self.text)

    def audit_entries(self) -> Q:
        """What these people did, and what was done to them, to their records and to these things."""
        entries = AuditEntry.objects.values("id")
        acted = entries.filter(BY_A_PERSON, actor_id__any=self.people)
        about = entries.filter(_among("object_id", self._objects))
        return Q(id__in=acted.union(about, all=True))

    @cached_property
    def needs_a_scan(self) -> bool:
        """No index of the audit trail finds a request id, or what an API key or a command did."""
        if self.id:  # A request id can look like a record's.
            return not AuditEntry.objects.filter(self.audit_entries()).exists()
        return not self._objects or bool(models_by_name()["apikey"].objects.filter(name__iexact=self.text).exists())

    def archived_audit_entries(self) -> QuerySet[ArchivedRecord]:
        entries = ArchivedRecord.objects.values("id")
        acted, about = (
            entries.filter(_among("user_id", self.people)),
            entries.filter(_among("subject_id", self._objects)),
        )
        return of_kinds(ArchivedRecord.objects.filter(id__in=acted.union(about, all=True)), ["audit"])

    @cached_property
    def _objects(self) -> set[UUID]:
        ids = {key for model in named_models() for key in self.named(model)}
        titled = [kind for kind in self.kinds if kind.model is not AuditEntry]
        for kind in titled:
            ids.update(self._live(kind))
        old = of_kinds(self.archived(), (kind.name for kind in titled if kind.name != "notification"))
        return ids.union(old.order_by("-id").values_list("id", flat=True)[:MAX_RECORDS])

    def _live(self, kind: Kind) -> Iterable[UUID]:
        rows = kind.model.objects.order_by("-id")
        parents = [self.id] if self.id else []
        owners = {kind.user_field: self.people, kind.subject_field: self._subjects(kind), kind.parent_field: parents}
        for field, keys in owners.items():
            if field and keys:
                theirs = kind.model.objects.filter(_among(field, keys)).order_by("-id")
                yield from theirs.values_list("id", flat=True)[:MAX_RECORDS]
        if hasattr(kind.model, "external_id"):
            yield from kind.model.objects.filter(external_id=self.text, deleted_at=None).values_list("id", flat=True)
        if kind.title_field and not self.id:
            yield from with_words(self.text, rows.values_list("id", kind.title_field)[:MAX_DECRYPTED])

    def _subjects(self, kind: Kind) -> list[UUID]:
        """Such as the resources of leases."""
        model = kind.subject_field and kind.model._meta.get_field(kind.subject_field).related_model
        return self.named(model) if model else []

    def _titled_in_archive(self, kind: Kind) -> list[UUID]:
        if self.id or not kind.title_field:
            return []
        latest = ArchivedRecord.objects.filter(kind=kind.name).order_by("-id").values_list("id", "data")
        return with_words(self.text, ((key, data[kind.title_field]) for key, data in latest[:MAX_DECRYPTED]))


def named_models() -> list[Any]:
    """The models with pages whose rows have a name."""
    return [
        model
        for model in filter(admin.site.is_registered, apps.get_models())
        if model._meta.pk.get_internal_type() == "UUIDField"
        and any(field.name == "name" and field.get_internal_type() == "CharField" for field in model._meta.fields)
    ]
