"""Telling people apart wherever one is chosen."""

from typing import Any

from django import forms
from django.contrib import admin
from django.contrib.admin.widgets import AutocompleteSelect, AutocompleteSelectMultiple

from accounts.models import Membership, User
from core.admin.display import choice_label


@choice_label.register
def person_label(user: User) -> str:
    name = str(user)
    own_id = None if user.id_space else user.external_id  # An import's key means nothing to a reader.
    if detail := next((each for each in (user.email, user.phone, user.username, own_id) if each), None):
        return name if detail == name else f"{name} ({detail})"
    return f"{name} (no address, number {str(user.id)[-6:]})"


class PersonField(forms.ModelChoiceField):  # type: ignore[type-arg]
    """One person who is not deleted, found by typing."""

    widget: Any = AutocompleteSelect(Membership.user.field, admin.site)
    label_from_instance = staticmethod(choice_label)

    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**{"queryset": User.objects.filter(deleted_at=None), **kwargs})


class PeopleField(PersonField, forms.ModelMultipleChoiceField):  # type: ignore[type-arg]
    widget = AutocompleteSelectMultiple(Membership.user.field, admin.site)
