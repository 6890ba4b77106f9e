"""Who gets a message, what it says, and when it goes."""

from collections.abc import Iterator
from copy import copy
from functools import cached_property
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict
from django.utils import timezone

from accounts.admin.channels import ChannelsField
from accounts.admin.choosers import PeopleField
from accounts.admin.fallback import FallbackField
from accounts.admin.group_fields import GroupField
from accounts.models import Category, User
from accounts.preferences.categories import GENERAL
from accounts.selectors.groups import group_names, members
from core.admin.base import actor_of
from core.admin.fields import FilesField, MetadataField
from core.admin.forms import SplitDateTimeInput
from core.db import keyset
from notifications.admin.sending.extras import ExtrasForm
from notifications.models import MessageTemplate
from notifications.models.templates import MAX_SUBJECT_LENGTH, MAX_TEXT_LENGTH
from notifications.outbox import Draft, attachments
from notifications.services.fanout import PART_SIZE
from notifications.templating.built_in import built_in_templates
from notifications.templating.rendering import renderer

GIVEN_BY_DUEBELL = {"user", "bundle", "delivery_channel", "range", "dict", "namespace"}


def _templates() -> list[tuple[str, str]]:
    own = MessageTemplate.objects.filter(deleted_at=None).exclude(name__in=built_in_templates())
    names = own.order_by("name").values_list("name", flat=True).distinct()
    return [("", "None: write it here"), *((name, name) for name in names)]


class KeptFilesField(forms.TypedMultipleChoiceField):
    """The files that came with an earlier press of a button. `attachments.find` checks who may use them."""

    def valid_value(self, value: str) -> bool:
        return True


class SendForm(ExtrasForm):
    to = forms.ChoiceField(label="Send to", widget=forms.RadioSelect)
    group = GroupField(empty_label="Choose a group")
    people = PeopleField(required=False)
    template_name = forms.ChoiceField(  # type: ignore[assignment]  # Django files it with the fields.
        label="Template", required=False, choices=_templates, help_text="A template can greet each person by name."
    )
    template_variables = MetadataField(label="Values for the template", required=False)
    subject = forms.CharField(required=False, max_length=MAX_SUBJECT_LENGTH)
    content = forms.CharField(
        label="Message", required=False, max_length=MAX_TEXT_LENGTH, widget=forms.Textarea({"rows": 8})
    )
    kept = KeptFilesField(label="Attached", required=False, coerce=UUID, widget=forms.CheckboxSelectMultiple)
    attachments = FilesField(
        label="Add files",
        help_text="For email and the inbox. Up to 10 MB in all. The preview has them once you review.",
    )
    channels = ChannelsField(label="Send by")
    fallback = FallbackField()
    category = forms.ModelChoiceField(
        Category.objects.order_by("name"),
        initial=GENERAL,
        empty_label=None,
        help_text="Each person's choices for this category apply, and so do their quiet hours.",
    )
    send_at = forms.SplitDateTimeField(label="Send later", required=False, widget=SplitDateTimeInput)

    def __init__(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.request = request
        fields: Any = self.fields
        fields["to"].choices = [("group", "A group"), ("people", "People whom I choose")]
        if "list" in request.GET:
            fields["to"].choices = [*fields["to"].choices, ("list", "Everyone in the list that I came from")]
        else:
            fields["to"].help_text = "For a filtered list, select all of it under People and choose Send a message."
        fields["send_at"].help_text = f"In {timezone.get_current_timezone_name()}. Leave it empty to send now."

    def clean_template_variables(self) -> dict[str, Any]:
        if not isinstance(values := self.cleaned_data["template_variables"] or {}, dict):
            raise forms.ValidationError("Give each value a name.")
        return values

    def clean_send_at(self) -> Any:
        if (moment := self.cleaned_data["send_at"]) and moment <= timezone.now():
            raise forms.ValidationError("That time has passed. Choose a later one, or leave it empty to send now.")
        return moment

    def clean(self) -> None:
        super().clean()
        values = self.cleaned_data
        if (to := values.get("to")) in ("group", "people") and to in values and not values[to]:
            self.add_error(to, "Choose a group." if to == "group" else "Choose at least one person.")
        if not values.get("template_name") and values.get("content") == "":
            self.add_error("content", "Write a message, or choose a template.")

    @cached_property
    def recipients(self) -> QuerySet[User]:
        """The active people who are chosen so far. The form need not be valid."""
        values, users = self.cleaned_data, User.objects.none()
        if values.get("to") == "list":
            users = _listed(self.request)
        elif values.get("to") == "group" and values.get("group"):
            users = members([values["group"]])
        elif values.get("to") == "people" and values.get("people"):
            users = values["people"]
        return users.filter(is_active=True, deleted_at=None)

    @property
    def why_nobody(self) -> str:
        return "This group has no active members." if self.group_name else "Nobody among those is active."

    def missing_values(self) -> list[str]:
        """The variables that the chosen template uses, in any of its versions, and that have no row yet."""
        versions = MessageTemplate.objects.filter(name=self.cleaned_data["template_name"], deleted_at=None)
        used = {name for each in versions for name in renderer(each.subject, each.content, each.html).variables}
        return sorted(used - GIVEN_BY_DUEBELL - set(self.cleaned_data["template_variables"]))

    def recipient_ids(self) -> Iterator[UUID]:
        keys: QuerySet[User, Any] = self.recipients.values_list("pk", named=True)
        for rows in keyset.batches(keys, PART_SIZE):
            yield from (row.pk for row in rows)

    @property
    def group_name(self) -> str:
        key = self.cleaned_data["group"]
        return group_names([key]).get(key, "") if self.cleaned_data["to"] == "group" else ""

    def draft(self, user_id: UUID) -> Draft:
        values = self.cleaned_data
        template = values["template_name"]
        wording = {} if template else {"subject": values["subject"], "text": values["content"]}
        return Draft(
            user_id=user_id,
            channels=values["channels"],
            fallback=values["fallback"],
            category=values["category"].key,
            template=template,
            variables=values["template_variables"] if template else {},
            wording={part: words for part, words in wording.items() if words},
            attachments=attachments.find(values["kept"], actor_of(self.request)),
            send_at=values["send_at"],
            **self.extras(),
        )


def _listed(request: HttpRequest) -> QuerySet[User]:
    """The people whom their list shows for the query string in `list`."""
    listing = copy(request)
    listing.GET = QueryDict(request.GET["list"])
    try:
        users: QuerySet[User] = admin.site.get_model_admin(User).get_changelist_instance(listing).queryset
    except IncorrectLookupParameters:
        return User.objects.none()
    return users
