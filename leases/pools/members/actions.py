"""What each button on a member's page does."""

from typing import Any
from uuid import UUID

from django import forms
from django.http import QueryDict
from django.utils.translation import gettext

from core import records
from core.actors import Actor
from core.db.locks import advisory_lock
from core.errors import Conflict, Invalid, Problem
from core.language.speaking import current_locale
from core.values.localtime import YEARS
from leases.models import Lease, LeaseRequest, RequestStatus
from leases.pools.members.access import create_member_key, revoke_member_key
from leases.pools.requests import create_request, withdraw_request
from leases.services.lifecycle import cancel_lease, extend_lease
from leases.services.locks import lock_lease

UNITS = {"minute": 60, "hour": 3600, "day": 86_400}


class TargetForm(forms.Form):
    id = forms.UUIDField()


class LengthForm(forms.Form):
    count = forms.DecimalField(min_value=0, max_value=9999, decimal_places=2)
    unit = forms.ChoiceField(choices=[(unit, unit) for unit in UNITS])
    seen = forms.CharField(required=False)  # What the page knew, so that a second tap does not act again.


class ExtendForm(TargetForm, LengthForm):
    pass


class AskForm(LengthForm):
    pool = forms.CharField(max_length=64)
    location = forms.CharField(max_length=200, required=False)
    start = forms.DateTimeField(required=False)

    def clean_start(self) -> Any:
        if (start := self.cleaned_data["start"]) and start.year not in YEARS:
            raise forms.ValidationError("year")
        return start


class KeyForm(forms.Form):
    name = forms.CharField(max_length=200)


def carry_out(data: QueryDict, actor: Actor) -> str:
    """Do what the pressed button stands for, and return the key of `confirmations` that says so."""
    match data.get("do"):
        case "ask":
            return _ask(_read(AskForm(data)), actor)
        case "extend":
            values = _read(ExtendForm(data))
            lease = lock_lease(_own_lease(values["id"], actor))
            _refuse_if_stale(values["seen"], str(lease.term_number))
            extend_lease(lease.id, seconds=_seconds(values), actor=actor)
            return "extended"
        case "release":
            lease_id = _own_lease(_read(TargetForm(data))["id"], actor)
            cancel_lease(lease_id, reason="Released by its holder.", actor=actor)
            return "released"
        case "leave":
            withdraw_request(_read(TargetForm(data))["id"], actor=actor)
            return "left"
        case "revoke":
            revoke_member_key(_read(TargetForm(data))["id"], actor=actor)
            return "revoked"
    raise _out_of_date()


def make_key(data: QueryDict, actor: Actor) -> str:
    return create_member_key(_read(KeyForm(data))["name"], actor=actor)


def confirmations() -> dict[str, str]:
    return {
        "granted": gettext("Your request has been granted."),
        "waiting": gettext("You are in the queue, and will be told when it is your turn."),
        "extended": gettext("Extended"),
        "released": gettext("Released"),
        "left": gettext("You have left the queue."),
        "revoked": gettext("The key no longer works."),
    }


def explain(refusal: Problem) -> str:
    """The services explain a refusal in English only, so other languages get its gist."""
    if refusal.status == 404 or refusal.code in ("request_granted", "lease_expired", "lease_cancelled"):
        return _out_of_date().message
    if refusal.code in ("bad_form", "out_of_date", "too_many_keys") or not current_locale():
        return refusal.in_plain_words()
    return {
        "resource_taken": gettext("Someone else has booked it for that time."),
        "others_waiting": gettext("Others are waiting for it."),
        "out_of_service": gettext("Out of service"),
        "invalid": _bad_form().message,
    }.get(refusal.code, gettext("The rules do not allow this. Try another time or length."))


def last_request(user_id: UUID | None) -> str:
    return str(LeaseRequest.objects.filter(holder=user_id).order_by("id").values_list("id", flat=True).last() or "")


def _ask(values: dict[str, Any], actor: Actor) -> str:
    advisory_lock("forms", str(actor.user_id))
    _refuse_if_stale(values["seen"], last_request(actor.user_id))
    fields = {"resource_type": values["pool"], "duration_seconds": _seconds(values), "location": values["location"]}
    request = create_request(fields | {"starts_at": values["start"]}, actor=actor)
    return "granted" if request.state == RequestStatus.GRANTED else "waiting"


def _own_lease(lease_id: UUID, actor: Actor) -> UUID:
    return records.fetch(Lease.objects.filter(holder=actor.user_id, deleted_at=None), id=lease_id).id


def _read(form: forms.Form) -> dict[str, Any]:
    if not form.is_valid():
        raise _bad_form()
    return form.cleaned_data


def _seconds(values: dict[str, Any]) -> int:
    if (seconds := int(values["count"] * UNITS[values["unit"]])) < 1:
        raise _bad_form()
    return seconds


def _refuse_if_stale(seen: str, actual: str) -> None:
    if seen != actual:
        raise _out_of_date()


def _bad_form() -> Problem:
    return Invalid(
        gettext("Check what you entered. A length must be above zero, and a start in the future."), code="bad_form"
    )


def _out_of_date() -> Problem:
    return Conflict(gettext("This page was out of date. It now shows how things stand."), code="out_of_date")
