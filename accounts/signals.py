"""How the apps above this one follow changes to users. Receivers run in the change's transaction."""

from django.dispatch import Signal

# `user_ids`: their quiet hours, digests or zone have changed, so messages that were held for them need planning afresh.
timing_changed = Signal()

# `user_ids`: when or how they can be reached has changed, so what is planned for them may have to go at another time.
# It is sent before `timing_changed`, as reminders and leases are locked before messages.
hours_changed = Signal()

# `key`, `user_ids`: a group has new members, whose hours may move what is planned for it.
members_joined = Signal()

# `calendar`: the organisation's working calendar has changed to this text.
calendar_changed = Signal()

# `user_id`, `old_zone`, `new_zone`, `actor`: a user takes their reminders along to another time zone.
zone_moved = Signal()

# `user_id`, `zone_name`: each receiver returns how many of the user's reminders are still to come in that zone.
counting_reminders = Signal()

# `user_ids`, `actor`: they are being deleted or erased, so whatever runs on their behalf must stop. With
# `in_steps`, a receiver leaves what is `Holding.running` to the steps that follow.
users_deleted = Signal()

# `user_ids`, `actor`: they were active until now, so what waits for them will not be sent. Also sent on deletion.
users_deactivated = Signal()
