from leases.models import LeaseEvent

MINUTE, HOUR, DAY = 60, 3600, 86_400


def history(lease):
    return list(LeaseEvent.objects.filter(lease=lease).order_by("id").values_list("type", flat=True))


def subjects(mailbox):
    return [message.subject for message in mailbox.messages]


def code(error):
    return error["error"]["code"]


def run_out(lease, clock, sweep):
    """Move the clock to each of the lease's steps in turn, until it has none."""
    lease.refresh_from_db()
    while lease.due_at:
        clock.set(lease.due_at)
        sweep()
        lease.refresh_from_db()
