from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest
from django.utils.choices import CallableChoiceIterator

from accounts.admin.channels import ChannelsField
from accounts.admin.fallback import FallbackField
from accounts.admin.group_fields import GroupField, GroupsField
from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.fallback import describe_fallback
from accounts.selectors.groups import group_names
from core.admin.base import Writes
from core.admin.display import badge
from core.admin.fields import AmountField, DurationField
from core.values import durations
from core.values.periods import parse_period, period_in_words
from core.values.text import count_of, join_words
from leases.admin.base import RecordAdmin, ServiceForm
from leases.admin.fields import LengthField, LengthsField
from leases.models import NoticePolicy
from leases.scheduling.planning import FITTED_NOTICES
from leases.scheduling.silence import policy_warnings
from leases.services import policies
from notifications.models import MessageTemplate


def _templates() -> list[tuple[str, str]]:
    names = MessageTemplate.objects.filter(deleted_at=None).order_by("name").values_list("name", flat=True).distinct()
    return [("", "The usual wording"), *((name, name) for name in names)]


def _template_field(label: str) -> forms.CharField:
    return forms.CharField(label=label, required=False, widget=forms.Select(choices=CallableChoiceIterator(_templates)))


class DaysBeforeField(AmountField):
    units = ("day",)
    multiple = True

    def join(self, count: int, unit: str) -> int:
        return count

    def split(self, value: int) -> tuple[int, str]:
        return value, "day"


class PolicyForm(ServiceForm):
    notice_seconds = LengthsField(
        label="Notices before the end",
        required=False,
        help_text="Before its deadline if it has a notice period, or else before its renewal if it renews by itself.",
    )
    send_hour = forms.IntegerField(
        label="Time of day",
        widget=forms.Select(choices=[(hour, f"{hour:02}:00") for hour in range(24)]),
        initial=9,
        help_text="The local time of notices about whole-day leases and overdue payments.",
    )
    working_days = forms.ChoiceField(
        label="On a day off",
        required=False,
        choices=[("", "Send the notice all the same"), ("before", "Send it on the working day before")],
        help_text="For notices that go a day or more ahead. Days off are set on the organisation's page.",
    )
    channels = ChannelsField(help_text="With none ticked, each person's own choice.")
    also_notify_groups = GroupsField(label="Also tell these groups")
    escalate_to_group = GroupField(label="Or this group")
    fallback = FallbackField()
    min_term_seconds = DurationField(label="Shortest term", required=False)
    max_term_seconds = DurationField(label="Longest term", required=False, help_text="Extensions included.")
    max_leases_per_holder = forms.IntegerField(
        label="Most leases for one holder",
        required=False,
        min_value=1,
        max_value=10**6,
        help_text="At the same time. A request for more waits, and holds up nobody. Leave empty for no limit.",
    )
    book_ahead_seconds = DurationField(
        label="Book ahead by at most", required=False, help_text="Leave empty for no limit."
    )
    grace_seconds = DurationField(
        label="Grace period", required=False, help_text="How long after its end a lease can still be extended."
    )
    auto_renew_seconds = LengthField(
        label="Renew by",
        required=False,
        help_text="Leave empty for no automatic renewal. A week or more is announced.",
    )
    auto_renew_ahead_seconds = DurationField(
        label="Renew before the end by", required=False, help_text="By default, a tenth of a renewal."
    )
    link_extension_seconds = DurationField(
        label="Link extends by", required=False, help_text="Puts an extend link into the holder's notices."
    )
    notice_template = _template_field("Before the end")
    grace_template = _template_field("When grace begins")
    expiry_template = _template_field("When it expires")
    payment_reminder_days = DaysBeforeField(
        label="Reminders before the due date", required=False, help_text="0 days is on the day itself."
    )
    payment_due_template = _template_field("For a payment that is due soon")
    overdue_template = _template_field("For an overdue payment")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not (policy := self.instance)._state.adding:
            self.initial["notice_seconds"] = [*policy.notice_before, *policy.notice_seconds]
            self.initial["auto_renew_seconds"] = policy.renewal_term or policy.auto_renew_seconds


@admin.register(NoticePolicy)
class PolicyAdmin(RecordAdmin[NoticePolicy]):
    write_scope = Scope.LEASE_ADMIN
    form = PolicyForm
    writes = Writes(policies.create_policy, policies.update_policy, policies.delete_policy)
    list_display = ["name", "notices", "tells", "grace", "renews_by", "standing"]
    ordering = ["-is_default", "name"]
    search_fields = ["name"]
    autocomplete_fields = ["also_notify", "escalate_to"]
    labels = {
        "is_default": "Use it as the default",
        "fit_to_term": "Fit the notices to each lease's length",
        "notify_at_expiry": "Also tell when a lease has ended",
        "overdue_repeat_days": "Days between overdue notices",
        "notify_holder": "Tell the holder",
        "notify_manager": "Tell the manager",
        "also_notify": "Also tell",
        "escalate_to": "Second person",
        "holder_can_book": "Book for themselves",
        "holder_can_extend": "Extend their lease",
        "holder_can_release": "End their lease early",
    }
    fieldsets = [
        (None, {"fields": ["name", "is_default"], "description": "Changes also apply to the leases that exist."}),
        (
            "When",
            {
                "fields": [
                    "notice_seconds",
                    "fit_to_term",
                    "send_hour",
                    "working_days",
                    "notify_at_expiry",
                ]
            },
        ),
        (
            "Who and how",
            {
                "fields": [
                    "notify_holder",
                    "notify_manager",
                    "also_notify",
                    "also_notify_groups",
                    "channels",
                    "fallback",
                ]
            },
        ),
        ("Payments", {"fields": ["payment_reminder_days", "overdue_repeat_days"]}),
        (
            "Deadlines",
            {
                "fields": ["escalate_to", "escalate_to_group"],
                "description": "If nobody has decided by a deadline's last notice, that one goes to these too.",
            },
        ),
        ("Term", {"fields": ["min_term_seconds", "max_term_seconds", "grace_seconds"]}),
        ("Automatic renewal", {"fields": ["auto_renew_seconds", "auto_renew_ahead_seconds", "auto_renew_limit"]}),
        (
            "Fair shares",
            {"fields": ["max_leases_per_holder", "book_ahead_seconds", "refuse_extensions_while_others_wait"]},
        ),
        (
            "What holders may do",
            {"fields": ["holder_can_book", "holder_can_extend", "link_extension_seconds", "holder_can_release"]},
        ),
        (
            "Wording",
            {
                "fields": [
                    "notice_template",
                    "grace_template",
                    "expiry_template",
                    "payment_due_template",
                    "overdue_template",
                ],
                "classes": ["collapse"],
            },
        ),
    ]

    def notices(self, policy: NoticePolicy) -> str:
        return ", ".join([*_leads(policy), *["at the end"] * policy.notify_at_expiry])

    def tells(self, policy: NoticePolicy) -> str:
        named = _named(policy)
        return ", ".join([*["holder"] * policy.notify_holder, *["manager"] * policy.notify_manager, *named])

    def grace(self, policy: NoticePolicy) -> str | None:
        return durations.spell(policy.grace_seconds) if policy.grace_seconds else None

    def renews_by(self, policy: NoticePolicy) -> str | None:
        return _renewal(policy) or None

    @admin.display(description="status")
    def standing(self, policy: NoticePolicy) -> str:
        if policy.error_at:
            return badge("A change is stuck on an error", "bad")
        if policy.due_at:
            return badge("Being applied", "warn")
        return badge("Default", "calm") if policy.is_default else badge("Ready", "good")

    def page_context(self, request: HttpRequest, obj: NoticePolicy) -> dict[str, Any]:
        return {"summary": list(_summary(obj))}

    def get_fieldsets(self, request: HttpRequest, obj: NoticePolicy | None = None) -> Any:
        # Read-only fields would show their stored seconds, so those who only look get the summary.
        return self.fieldsets if self.has_change_permission(request) else [(None, {"fields": ["name", "is_default"]})]

    def get_queryset(self, request: HttpRequest) -> Any:
        return super().get_queryset(request).prefetch_related("also_notify")

    def warnings_for(self, saved: Sequence[NoticePolicy]) -> Mapping[Any, Sequence[str]]:
        return policy_warnings(saved)

    def values_of(self, form: Any, change: bool) -> dict[str, Any]:
        values = super().values_of(form, change)
        if (leads := values.get("notice_seconds")) is not None:
            values["notice_before"] = [each for each in leads if isinstance(each, str)]
            values["notice_seconds"] = [each for each in leads if not isinstance(each, str)]
        if "auto_renew_seconds" in values:
            is_period = isinstance(renewal := values["auto_renew_seconds"], str)
            values["renewal_term"], values["auto_renew_seconds"] = (renewal, None) if is_period else ("", renewal)
        if "also_notify" in values:
            values["also_notify_ids"] = [user.id for user in values.pop("also_notify")]
        return values


def _named(policy: NoticePolicy) -> list[str]:
    groups = group_names(policy.also_notify_groups).values()
    return [*map(str, policy.also_notify.all()), *(f"the group {name}" for name in groups)]


def _leads(policy: NoticePolicy) -> list[str]:
    return [*map(period_in_words, policy.notice_before), *map(durations.spell, policy.notice_seconds)]


def _renewal(policy: NoticePolicy) -> str:
    if policy.renewal_term:
        return parse_period(policy.renewal_term).in_words
    return durations.spell(policy.auto_renew_seconds) if policy.auto_renew_seconds else ""


def _summary(policy: NoticePolicy) -> Iterator[str]:
    spell = durations.spell
    people = ["the holder"] * policy.notify_holder + ["the manager"] * policy.notify_manager
    people += _named(policy)
    channels = join_words([str(Channel(name).label) for name in policy.channels]) or "each person's own choice"
    channels += f", {describe_fallback(policy.fallback)}" if policy.fallback else ""
    yield f"It tells {join_words(people)}. Channels: {channels}." if people else "It names nobody to tell."
    times = [f"{join_words(_leads(policy))} before the end"] * bool(_leads(policy))
    times += ["when a lease has ended"] * policy.notify_at_expiry
    yield f"Notices go {', and '.join(times)}." if times else "It sends no notice of a lease's end."
    if policy.fit_to_term and _leads(policy):
        yield f"Before its end, a lease gets only the first {FITTED_NOTICES} that fall in the second half of its term."
    if reminders := policy.payment_reminder_days:
        times = [f"{count_of(days, 'day')} before" if days else "on" for days in reminders]
        yield f"A reminder of a payment goes {join_words(times)} its due date."
    groups = group_names([policy.escalate_to_group]).values() if policy.escalate_to_group else ()
    if second := [*map(str, filter(None, [policy.escalate_to])), *(f"the group {name}" for name in groups)]:
        yield f"The last notice of an undecided deadline also goes to {join_words(second)}."
    again = f"every {count_of(policy.overdue_repeat_days, 'day')}" if policy.overdue_repeat_days else "once"
    yield f"A notice of an overdue payment goes {again}, at {policy.send_hour:02}:00."
    bounds = (("at least", policy.min_term_seconds), ("at most", policy.max_term_seconds))
    if limits := [f"{words} {spell(seconds)}" for words, seconds in bounds if seconds]:
        yield f"A lease lasts {join_words(limits)}."
    if policy.grace_seconds:
        yield f"A lease can still be extended for {spell(policy.grace_seconds)} after its end."
    if renewal := _renewal(policy):
        ahead, limit = policy.auto_renew_ahead_seconds, policy.auto_renew_limit
        when = f", {spell(ahead)} before its end" if ahead else ""
        often = "" if limit is None else f", at most {count_of(limit, 'time')}"
        yield f"A lease renews by itself for {renewal}{when}{often}."
    rights = ["book"] * policy.holder_can_book + ["extend"] * policy.holder_can_extend
    if rights := rights + ["end"] * policy.holder_can_release:
        yield f"Holders may {join_words(rights)} their own leases."
