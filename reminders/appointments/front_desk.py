"""Telling the staff what people answer."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from uuid import UUID

from django.conf import settings
from django.urls import reverse
from django.utils.translation import gettext, gettext_noop

from accounts.models import User
from accounts.selectors.groups import all_member_ids
from accounts.selectors.users import administrator_ids
from accounts.services.organisation import load_organisation
from core.language.speaking import phrase
from core.values.localtime import to_local, zone
from notifications import outbox
from notifications.outbox.reach import Reach
from reminders import wording
from reminders.appointments.wording import TO_FRONT_DESK
from reminders.models import Reminder

SOURCE = "answer"
MAX_LISTED = 10
NO_CATEGORY = ""  # So that no opt-out or digest holds it back.

DECLINED = gettext_noop("Declined an appointment")
COMES_AFTER_ALL = gettext_noop("Had declined, and now says they will come")
NOT_UNDERSTOOD = gettext_noop("Sent a text that needs reading")
WHICH_ONE = gettext_noop("Sent a text that could be about more than one appointment")
SHARED_NUMBER = gettext_noop("A text came from a number that they share with someone else")
STOPPED = gettext_noop("Stopped our texts, and may have meant to cancel")


def staff_ids() -> list[UUID]:
    """The front desk. Where no message would reach it, the administrators too."""
    organisation = load_organisation()
    named = set(all_member_ids([organisation.front_desk_group]) if organisation.front_desk_group else ())
    if organisation.front_desk_id:
        named.add(organisation.front_desk_id)
    reach = Reach(named)
    if not any(reach.reaches(user_id, NO_CATEGORY) for user_id in named):
        named.update(administrator_ids())
    return sorted(named)


def tell(
    news: str,
    person: User,
    appointments: Sequence[tuple[Reminder, datetime]],
    *,
    text: str = "",
    event_id: str = "",
    without: Iterable[UUID | None] = (),
) -> None:
    """The message's source is the person, so that changing the appointment leaves it, and erasing them blanks it."""
    first, at = appointments[0]
    page = reverse("admin:confirmations", query={"day": to_local(at, zone(first.timezone)).date()})
    variables = {
        "news": phrase(gettext, news),
        "person": str(person),
        "phone": person.phone,
        "text": text,
        "appointments": [
            {"title": reminder.title, "time": phrase(wording.local_words, at, reminder.timezone)}
            for reminder, at in appointments[:MAX_LISTED]
        ],
    }
    link = {"label": phrase(gettext, gettext_noop("Confirmations")), "url": settings.PUBLIC_URL + page}
    outbox.enqueue(
        [
            outbox.Draft(
                user_id=user_id,
                category=NO_CATEGORY,
                source_type=SOURCE,
                source_id=person.id,
                event_id=event_id,
                template=TO_FRONT_DESK,
                variables=variables,
                actions=[link] if first.ask_to_confirm else (),
            )
            for user_id in staff_ids()
            if user_id not in without
        ]
    )
