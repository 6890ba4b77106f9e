from collections.abc import Collection
from uuid import UUID

from django.db.models import QuerySet

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.privacy.holdings import Erasure, Holding, export_rows, export_values, ids_of
from core.actors import Actor
from core.archive.editing import discard
from core.archive.finding import archived, archived_own, belonging_to
from core.archive.kinds import Values
from core.db import bulk
from core.jobs.batches import in_batches
from core.models.archive import ArchivedRecord
from notifications.integrations.privacy import forget_sources
from reminders.calendars.keys import Key
from reminders.models import Confirmation, ErasedAttendee, Occurrence, Reminder
from reminders.models.reminders import WITH_RECIPIENTS
from reminders.services.cancelling import cancel_for_deletion


class Reminders(Holding):
    def export(self, user: User, actor: Actor) -> dict[str, list[Values]]:
        without = () if actor.can(Scope.USER_ADMIN) else ("error",)
        old = archived_own([user.id], "reminder")
        own = export_rows(user.reminders.all(), old, without=without)
        old_firings = ArchivedRecord.objects.filter(id__any=belonging_to([UUID(str(each["id"])) for each in own]))
        escalating = Reminder.objects.filter(escalate_to=user, escalate_to__isnull=False)
        naming = Reminder.objects.filter(WITH_RECIPIENTS, recipients__contains=str(user.id))
        shared = ids_of(escalating, naming, archived([user.id], "reminder")) - ids_of(old)
        return {
            "reminders": own,
            "occurrences": export_rows(Occurrence.objects.filter(reminder__user=user), old_firings),
            "confirmations": export_values(
                Confirmation.objects.filter(reminder__user=user),
                (values for entry in old for values in entry.data.get("confirmations", ())),
            ),
            "shared_reminders": [{"id": key} for key in sorted(shared)],  # The rest of them is their own user's.
        }

    def erase(self, erasure: Erasure) -> None:
        own = Reminder.objects.filter(user__any=erasure.users)
        # Locked first, so that none of them moves into the archive between the two looks.
        ids = ids_of(own.select_for_update(), archived_own(erasure.users, "reminder"))
        _destroy(own, ids)
        erasure.ids |= ids

    def numerous(self, user_id: UUID, limit: int | None = None) -> list[UUID]:
        return sorted(
            ids_of(Reminder.objects.filter(user=user_id)[:limit], archived_own([user_id], "reminder")[:limit])
        )

    def erase_records(self, user_id: UUID, ids: Collection[UUID]) -> None:
        listed = Reminder.objects.filter(id__any=ids)
        # One that was handed over since it was listed is someone else's.
        others = {key for key, user in listed.select_for_update().values_list("id", "user") if user != user_id}
        own = set(ids) - others
        _destroy(Reminder.objects.filter(id__any=own), own)
        forget_sources(own)

    def running(self, user_id: UUID, limit: int | None = None) -> list[UUID]:
        return sorted(ids_of(Reminder.objects.filter(user=user_id)[:limit]))

    def stop_records(self, user_id: UUID, ids: Collection[UUID], actor: Actor) -> None:
        cancel_for_deletion(Reminder.objects.filter(id__any=ids), actor)


def _destroy(live: QuerySet[Reminder], ids: set[UUID]) -> None:
    _keep_out_of_imports(live)
    for batch in in_batches(ids):
        bulk.delete(Occurrence, "reminder", batch)
        bulk.delete(Confirmation, "reminder", batch)
        bulk.delete(Reminder, "id", batch)
    discard(ids | belonging_to(ids))


def _keep_out_of_imports(own: QuerySet[Reminder]) -> None:
    imported = own.exclude(import_digest="").values_list("external_id", flat=True)
    places = {key.place for text in imported if (key := Key.read(text or "")).person}
    ErasedAttendee.objects.bulk_create([ErasedAttendee(key=place) for place in places], ignore_conflicts=True)
