from functools import partial

from core.batches import next_due
from core.duties import Duty, register
from notifications import fanout
from notifications.delivery.dispatch import dispatch
from notifications.delivery.sender import Sender
from notifications.states import CHANNEL_CHOICES, sender_duty

register(
    Duty(
        fanout.DUTY,
        "Turns bulk sends into a notification for each user.",
        fanout.fan_out,
        partial(next_due, fanout.waiting_parts()),
    )
)
register(Duty("notifications.dispatch", "Frees messages that waited for a provider, and wakes the senders.", dispatch))

for _channel, _label in CHANNEL_CHOICES:
    _sender = Sender(_channel)
    register(
        Duty(sender_duty(_channel), f"Sends: {_label}.", _sender.run, _sender.next_due, every=None, close=_sender.close)
    )
