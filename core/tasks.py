from django.contrib.sessions.models import Session
from django.utils import timezone

from core.batches import delete_batch
from core.duties import Duty, register
from core.models import IdempotencyRecord


def prune() -> int:
    now = timezone.now()
    return delete_batch(IdempotencyRecord.objects.filter(expires_at__lte=now)) + delete_batch(
        Session.objects.filter(expire_date__lte=now)
    )


register(Duty("core.prune", "Deletes expired idempotency keys and login sessions.", prune, every=600))
