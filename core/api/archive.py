"""The routes under /archive: the same four for each kind, under that kind's own scopes."""

from operator import itemgetter
from typing import Any, ClassVar
from uuid import UUID

from rest_framework import serializers
from rest_framework.request import Request

from core import records
from core.api.fields import Id, Text, UserId
from core.api.operations import Operation, action
from core.api.pagination import PageQuery, paginate
from core.api.records import BulkViewSet, bulk_refusal
from core.api.serializers import Input, Output
from core.api.views import ApiViewSet, routes
from core.archive import finding, restoring
from core.archive.kinds import Kind, kinds
from core.db.bulk import one_of
from core.errors import Problem
from core.jobs.collector import collector_paused
from core.models.archive import ArchivedRecord


class ArchiveQuery(PageQuery):
    external_id = Text(255, required=False, help_text="In any id space.")
    user_id = UserId(required=False, help_text="Anyone whom the record concerns.")
    parent_id = Id(required=False, help_text="Such as the lease of a payment.")
    subject_id = Id(required=False, help_text="The source of a message, or the object of an audit entry.")


class RestoreInput(Input):
    id = Id()


class ArchivedOutput(Output):
    id = serializers.UUIDField()
    kind = serializers.CharField()
    external_id = serializers.CharField(allow_null=True)
    user_id = serializers.UUIDField(allow_null=True)
    parent_id = serializers.UUIDField(allow_null=True)
    finished_at = serializers.DateTimeField()
    archived_at = serializers.DateTimeField()
    format = serializers.IntegerField()
    record = serializers.DictField(source="data", help_text="Its stored fields, with its children.")


class ArchiveViewSet(BulkViewSet):
    kind: ClassVar[Kind]

    def find_object(self) -> ArchivedRecord:
        return records.fetch(ArchivedRecord.objects.all(), id=self.kwargs["id"], kind=self.kind.name)

    def serialize(self, obj: Any) -> dict[str, Any]:
        return super().serialize(obj) | {"record": self.kind.shown(obj.data, self.actor)}

    def list(self, request: Request) -> dict[str, Any]:
        """List the archived ones, newest first."""
        user_id = self.query.pop("user_id", None)
        entries = finding.concerning([user_id]) if user_id else ArchivedRecord.objects.all()
        narrowed = bool(user_id or self.query.keys() - {"cursor", "page_size"})
        return paginate(entries.filter(one_of("kind", [self.kind.name], narrowed=narrowed)), self.query)

    def retrieve(self, request: Request, id: UUID) -> Any:
        """Get an archived one."""
        return self.get_object()

    @action(detail=True, methods=["post"])
    def restore(self, request: Request, id: UUID) -> None:
        """Bring it back as it was, with all that belongs to it.

        Nothing is sent, and it stays out of the archive for 30 days. A payment brings its lease back, and an item its
        digest. The answer is 409 `resource_taken` if another lease has its time now, and `parent_purged` if its lease
        is gone.
        """
        restoring.restore(id, actor=self.actor, kind=self.kind)

    @action(detail=False, methods=["post"], url_path="restore")
    def restore_bulk(self, request: Request) -> dict[str, Any]:
        """Bring back up to 1,000. Each item has its own result, in order, and a bad one does not stop the others."""
        with collector_paused():
            ids = records.attempt_each(self.parse_items(), itemgetter("id"))
            refusals = restoring.restore_each(records.accepted(ids), actor=self.actor, kind=self.kind)
        results = (key if isinstance(key, Problem) else refusals.get(key, key) for key in ids)
        return {
            "results": [
                bulk_refusal(each) if isinstance(each, Problem) else {"status": 204, "id": each} for each in results
            ]
        }


def _viewset(kind: Kind) -> type[ApiViewSet]:
    operations = {
        "list": Operation(kind.read_scope, query=ArchiveQuery, response=ArchivedOutput, paged=True, replica=True),
        "retrieve": Operation(kind.read_scope, response=ArchivedOutput),
        "restore": Operation(kind.restore_scope),
        "restore_bulk": Operation(kind.restore_scope, body=RestoreInput, bulk=True),
    }
    return type(f"Archived{kind.model.__name__}ViewSet", (ArchiveViewSet,), {"kind": kind, "operations": operations})


urlpatterns = routes(**{f"archive/{kind.plural}": _viewset(kind) for kind in kinds().values()})
