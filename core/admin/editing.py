"""A change form saves only what its user edited, and never overwrites someone else's change unseen."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from django import forms
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.core import signing
from django.utils.datastructures import MultiValueDict
from django.utils.text import normalize_newlines

from core.admin.forms import conflict_message

if TYPE_CHECKING:
    FormMixin = forms.BaseForm
else:
    FormMixin = object

SHOWN_FIELD = "_shown"
UNTRACKED = (forms.PasswordInput, forms.FileInput, forms.HiddenInput)  # They show no stored value.

Posted = dict[str, list[str]]  # A field's inputs, by name, as a browser sends them.


class EditedOnlyForm(FormMixin):
    """The page carries a signed copy of what its inputs showed, and a submission is compared with that.

    A field that was left alone takes the value that is stored now. So validation sees the object as it will be saved,
    and a form that comes back with errors is up to date, and carries a new copy.
    """

    instance: Any
    read_in: Mapping[str, str] = {}  # See `ScopedAdmin.read_in`.

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._salt = f"{SHOWN_FIELD} {self.instance.pk}"
        self._conflicts: dict[str, str] = {}
        self._stored = {
            each.name: _as_posted(each.field.widget, each.html_name, each.field.prepare_value(each.initial))
            for each in self
            if not each.field.disabled and not isinstance(each.field.widget, UNTRACKED)
        }
        if SHOWN_FIELD in self.data:
            self._merge()

    def shown_input(self) -> str:
        return forms.HiddenInput().render(SHOWN_FIELD, signing.dumps(self._stored, salt=self._salt, compress=True))

    def full_clean(self) -> None:
        super().full_clean()
        for name, message in self._conflicts.items():
            self.add_error(name, message)
        if SHOWN_FIELD in self.data and self.errors:
            for each in self:
                if isinstance(each.field.widget, forms.PasswordInput) and each.data and not each.errors:
                    self.add_error(each.name, "Enter this again. A secret is never sent back to the page.")

    def _merge(self) -> None:
        data: Any = self.data.copy()  # type: ignore[attr-defined]
        try:
            shown = signing.loads(data[SHOWN_FIELD], salt=self._salt)
        except signing.BadSignature:  # As after a change of keys. Every difference is then asked about.
            shown = dict.fromkeys(self._stored)
        edited, outdated = set(), set()
        for name, stored in self._stored.items():
            field, sent = self[name], {key: data.getlist(key) for key in stored}
            before = shown.get(name, sent)  # A field that the page did not have cannot have been edited.
            if not _differ(field, stored, sent):
                continue
            if _differ(field, before, stored):
                outdated.add(name)
            if _differ(field, before, sent):
                edited.add(name)
                if name in outdated:
                    self._conflicts[name] = conflict_message(_words(field, stored), _words(field, sent))
        for name in self._stored.keys() - edited:
            for key, values in self._stored[name].items():
                data.setlist(key, values)
        for name, unit in self.read_in.items():
            if name in edited and unit in outdated:
                self._conflicts.setdefault(
                    name,
                    f"Someone else changed the {str(self[unit].label).lower()} to "
                    f"“{_words(self[unit], self._stored[unit])}” while you had this page open. "
                    "Check that this is still what you mean, and save again.",
                )
        self.data = data
        untracked = [name for name in self.changed_data if name not in self._stored]
        self.changed_data = [name for name in self.fields if name in edited or name in untracked]


def _as_posted(widget: Any, name: str, value: Any) -> Posted:
    """What a browser sends for a widget that shows this value."""
    if isinstance(widget, RelatedFieldWidgetWrapper):
        return _as_posted(widget.widget, name, value)
    if hasattr(widget, "as_posted"):
        return dict(widget.as_posted(name, value))
    if isinstance(widget, forms.MultiWidget):
        parts: Any = value if isinstance(value, list | tuple) else widget.decompress(value)
        posted: Posted = {}
        suffixes = widget.widgets_names  # type: ignore[attr-defined]
        for suffix, each, part in zip(suffixes, widget.widgets, parts, strict=True):
            posted |= _as_posted(each, name + suffix, part)
        return posted
    if isinstance(widget, forms.CheckboxInput):
        return {name: ["on"] if widget.check_test(value) else []}
    text = widget.format_value(value)
    return {name: text if isinstance(text, list) else ["" if text is None else str(text)]}


def _value(field: forms.BoundField, posted: Posted) -> Any:
    """The inputs as the field receives them, less what browsers do to line breaks."""
    one_line = isinstance(field.field.widget, forms.TextInput)
    tidy = {
        key: [normalize_newlines(text).replace("\n", "" if one_line else "\n") for text in texts]
        for key, texts in posted.items()
        if texts
    }
    return field.field.widget.value_from_datadict(MultiValueDict(tidy), MultiValueDict(), field.html_name)


def _differ(field: forms.BoundField, before: Posted | None, after: Posted) -> bool:
    if before is None:
        return True
    old, new = _value(field, before), _value(field, after)
    try:
        return old != new and field.field.has_changed(field.field.to_python(old), new)
    except forms.ValidationError:
        return True


def _words(field: forms.BoundField, posted: Posted) -> str:
    """A value as the page shows it."""
    if hasattr(field.field, "in_words"):
        try:
            return str(field.field.in_words(_value(field, posted)))
        except forms.ValidationError:  # It cannot be read, so it is shown as it was typed.
            return str(_value(field, posted))
    texts = [text for each in posted.values() for text in each if text]
    if isinstance(field.field, forms.ModelChoiceField):
        try:
            chosen: Any = field.field.to_python(_value(field, posted))
        except forms.ValidationError:
            return "one that is no longer available"
        many = isinstance(field.field, forms.ModelMultipleChoiceField)
        return ", ".join(map(str, chosen)) if many else str(chosen or "")
    if isinstance(field.field, forms.ChoiceField):
        labels = {str(key): str(label) for key, label in field.field.widget.choices}
        return ", ".join(labels.get(text, text) for text in texts)
    if isinstance(field.field.widget, forms.CheckboxInput):
        return "ticked" if texts else "not ticked"
    return " ".join(texts)
