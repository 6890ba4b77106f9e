"""The form behind both the hosted page and the admin's page of a person's preferences."""

from collections.abc import Iterator
from datetime import time
from typing import Any

from django import forms
from django.db import transaction
from django.http import QueryDict
from django.utils import timezone
from django.utils.translation import gettext, gettext_noop

from accounts.channels import Channel
from accounts.models import Category, Mute, User
from accounts.preferences.categories import in_words
from accounts.preferences.channels import channels_of
from accounts.preferences.choices import FREQUENCIES, NO_DIGEST, WEEKDAYS
from accounts.preferences.mutes import name_mutes
from accounts.preferences.store import preferences_of
from accounts.services import preferences
from accounts.services.users import update_user
from core.actors import Actor
from core.admin.forms import conflict_message, problems_on
from core.language import formats
from core.language.speaking import current_locale
from core.language.tags import SHIPPED
from core.values.localtime import to_local, zone, zone_names

SUGGESTED_QUIET_HOURS = {"start": "22:00", "end": "08:00"}
# Labels that are made from names. Django translates the days of the week.
MARKED = [gettext_noop("Off"), gettext_noop("Hourly"), gettext_noop("Daily"), gettext_noop("Weekly")]
MARKED += [gettext_noop("Email"), gettext_noop("SMS"), gettext_noop("Push"), gettext_noop("In-app")]


class TimeOfDay(forms.TimeField):
    widget = forms.TimeInput(attrs={"type": "time"})

    def clean(self, value: Any) -> str:
        moment: time | None = super().clean(value)
        return "" if moment is None else f"{moment:%H:%M}"


def _switch(label: str, on: bool) -> forms.Field:
    return forms.BooleanField(label=label, initial=on, required=False)


def _one_of(label: str, words: list[str], chosen: str) -> forms.Field:
    choices = [(word, gettext(word.capitalize())) for word in words]
    return forms.ChoiceField(label=label, choices=choices, initial=chosen, required=False)


class PreferencesForm(forms.Form):
    """Only what differs from the page as it was shown is saved.

    So untouched boxes go on following the operator's defaults, and a tab left open never undoes a later unsubscribe.
    """

    shown = forms.JSONField(widget=forms.HiddenInput, required=False)

    def __init__(self, user: User, data: QueryDict | None = None, reader: Actor | None = None) -> None:
        """The hosted page has no `reader`, and names no record: a forwarded email leads anyone there."""
        super().__init__(data, label_suffix="")
        self.user = user
        self.channels = self.offered_channels()
        self.categories = list(Category.objects.order_by("required", "name"))
        self.optional = [category for category in self.categories if not category.required]
        chosen, fields = preferences_of(user), self.fields
        quiet = chosen.quiet_hours or SUGGESTED_QUIET_HOURS
        fields["quiet"] = _switch(gettext("Hold messages during quiet hours"), bool(chosen.quiet_hours))
        fields["start"] = TimeOfDay(label=gettext("From"), initial=quiet["start"], required=False)
        fields["end"] = TimeOfDay(label=gettext("Until"), initial=quiet["end"], required=False)
        zones = [(name, name.replace("_", " ")) for name in zone_names()]
        fields["timezone"] = forms.ChoiceField(label=gettext("Time zone"), choices=zones, initial=user.zone_name)
        languages = {"": gettext("Default"), **SHIPPED}
        languages.setdefault(user.locale, user.locale)
        fields["locale"] = forms.ChoiceField(
            label=gettext("Language"), choices=list(languages.items()), initial=user.locale, required=False
        )
        for channel in self.channels:
            fields[f"channels.{channel}"] = _switch(gettext(channel.label), chosen.uses(channel))
            for category in self.optional:
                ticked = chosen.ticks(category, channel)
                fields[f"categories.{category.key}.{channel}"] = _switch(gettext(channel.label), ticked)
        for category in self.optional:
            digest, name = chosen.digest(category.key), f"digests.{category.key}"
            fields[f"{name}.frequency"] = _one_of(gettext("Digest"), FREQUENCIES, digest["frequency"])
            fields[f"{name}.time"] = TimeOfDay(label=gettext("At"), initial=digest["time"], required=False)
            fields[f"{name}.weekday"] = _one_of(gettext("On"), WEEKDAYS, digest["weekday"])
        self.initial["shown"] = {name: field.initial for name, field in fields.items() if name != "shown"}
        self.mutes = list(preferences.live_mutes(user.id).order_by("entity"))
        names = name_mutes((mute.entity for mute in self.mutes), reader)
        fields.update(
            {f"unmute.{mute.id}": _switch(self._offer(mute, names[mute.entity]), False) for mute in self.mutes}
        )

    def offered_channels(self) -> list[Channel]:
        """The others get no fields, so saving leaves what was chosen for them as it is."""
        return channels_of(self.user.id)

    def _offer(self, mute: Mute, name: str) -> str:
        if mute.until is None:
            return gettext("Unmute %(name)s") % {"name": name}
        until = to_local(mute.until, zone(self.user.zone_name))
        words = formats.day_and_time(until) if current_locale() else f"{until:%d %b %Y, %H:%M}"
        return gettext("Unmute %(name)s (muted until %(time)s)") % {"name": name, "time": words}

    def channel_switches(self) -> list[forms.BoundField]:
        return [self[f"channels.{channel}"] for channel in self.channels]

    def mute_switches(self) -> list[forms.BoundField]:
        return [self[f"unmute.{mute.id}"] for mute in self.mutes]

    def sections(self) -> Iterator[dict[str, Any]]:
        for category in self.categories:
            if category.required:
                yield {"category": in_words(category)}
            else:
                switches = [self[f"categories.{category.key}.{channel}"] for channel in self.channels]
                digest = {part: self[f"digests.{category.key}.{part}"] for part in NO_DIGEST}
                yield {"category": in_words(category), "switches": switches, **digest}

    def clean(self) -> None:
        if not isinstance(self.cleaned_data.get("shown"), dict):
            self.add_error(None, gettext("Part of the form was missing. Load the page again."))
        else:
            self._catch_up(self.cleaned_data["shown"])
        if self.cleaned_data["quiet"]:
            for name in ("start", "end"):
                if self.cleaned_data.get(name) == "":
                    self.add_error(name, gettext("Quiet hours need this time."))

    def _catch_up(self, shown: dict[str, Any]) -> None:
        """Take in what others changed since the page was opened. Where this person changed it too, show both."""
        data: Any = self.data.copy()  # type: ignore[attr-defined]
        new_hours = any(self.cleaned_data.get(name) != shown.get(name) for name in ("start", "end"))
        if new_hours and shown.get("quiet") and self.cleaned_data["quiet"] and not self.initial["shown"]["quiet"]:
            self.add_error(None, gettext("Someone else turned quiet hours off. Turn them on again to use your times."))
        for name, stored in self.initial["shown"].items():
            if name not in self.cleaned_data or shown.get(name, stored) == stored:
                continue
            if (entered := self.cleaned_data[name]) in (shown[name], stored):
                data[name] = self.cleaned_data[name] = stored
            else:
                self.add_error(name, conflict_message(stored, entered))
            shown[name] = stored
        data["shown"] = self.fields["shown"].prepare_value(shown)
        self.data = data

    def save(self, actor: Actor) -> bool:
        """Whether it was saved. If not, nothing has changed and the form holds the reasons."""
        if self.is_valid():
            with problems_on(self), transaction.atomic():
                self.apply(actor)
        return not self.errors

    def apply(self, actor: Actor) -> None:
        values, shown = self.cleaned_data, self.cleaned_data["shown"]
        edited = [name for name in self.initial["shown"] if name in shown and shown[name] != values[name]]
        changes: dict[str, Any] = {}
        for name in edited:
            *path, last = name.split(".")
            if path:
                branch = changes
                for step in path:
                    branch = branch.setdefault(step, {})
                branch[last] = None if values[name] == "" else values[name]
        if {"quiet", "start", "end"}.intersection(edited):
            changes["quiet_hours"] = {"start": values["start"], "end": values["end"]} if values["quiet"] else None
        preferences.update_preferences(self.user.id, changes, actor=actor)
        if own := {name: values[name] for name in ("timezone", "locale") if name in edited}:
            update_user(self.user.id, own, actor=actor)
        preferences.unmute(
            self.user.id, [mute.entity for mute in self.mutes if values[f"unmute.{mute.id}"]], actor=actor
        )


class StaffPreferencesForm(PreferencesForm):
    """Staff can also add a mute, and record a choice for a channel that the person cannot get yet."""

    entity = forms.CharField(
        label="Mute",
        max_length=preferences.MAX_ENTITY_LENGTH,
        required=False,
        help_text="What your program calls it, such as task:123.",
    )
    until = forms.DateTimeField(
        required=False, widget=forms.DateTimeInput(attrs={"type": "datetime-local"}), help_text="Empty for good."
    )

    def offered_channels(self) -> list[Channel]:
        return list(Channel)

    def full_clean(self) -> None:
        with timezone.override(zone(self.user.zone_name)):
            super().full_clean()

    def apply(self, actor: Actor) -> None:
        super().apply(actor)
        if self.cleaned_data["entity"]:
            preferences.mute(self.user.id, self.cleaned_data["entity"], self.cleaned_data["until"], actor=actor)
