"""The form field that reads "then Email if unread after 10 minutes"."""

from itertools import takewhile
from typing import Any

from django import forms

from accounts.channels import CHANNELS, Channel
from accounts.fallback import MAX_STEPS, Step, check_fallback, describe_fallback
from core.admin.fields import DurationField
from core.admin.forms import checked

INHERIT, NOTHING = "", "none"
WAIT = DurationField(units=("minute", "hour", "day"))
USUAL_WAIT = "10 minutes"


class FallbackInput(forms.Widget):
    """A row for each step, which together give a text such as "email 10 minutes; sms 1 hour".

    The stylesheet shows a row once the one above it names a channel.
    """

    template_name = "accounts/widgets/fallback.html"

    class Media:
        css = {"all": ["accounts/fallback.css"]}

    def __init__(self, *, inherits: bool) -> None:
        super().__init__()
        self.inherits = inherits

    def rows(self, value: str | None) -> list[tuple[str, ...]]:
        """Each row's channel, number and unit."""
        given = [part.partition(" ") for part in (value or INHERIT).split("; ")]
        rows = [(channel, wait if channel in CHANNELS else USUAL_WAIT) for channel, _, wait in given]
        rows += [(NOTHING, USUAL_WAIT)] * (MAX_STEPS - len(rows))
        return [(channel, *WAIT.widget.rows(wait)[0]) for channel, wait in rows]

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context, rows = super().get_context(name, value, attrs), self.rows(value)
        units = dict.fromkeys([*(unit for *_, unit in rows if unit not in WAIT.units), *WAIT.units])
        context["widget"] |= {"rows": rows, "units": units, "channels": Channel.choices, "inherits": self.inherits}
        return context

    def value_from_datadict(self, data: Any, files: Any, name: str) -> str:
        chosen = takewhile(CHANNELS.__contains__, (data.get(f"{name}_{row}") for row in range(MAX_STEPS)))
        steps = [
            f"{channel} {WAIT.widget.value_from_datadict(data, files, f'{name}_{row}_after').replace(';', '.')}"
            for row, channel in enumerate(chosen)
        ]
        return "; ".join(steps) or (NOTHING if data.get(f"{name}_0") else INHERIT)

    def value_omitted_from_data(self, data: Any, files: Any, name: str) -> bool:
        return f"{name}_0" not in data

    def as_posted(self, name: str, value: str | None) -> dict[str, list[str]]:
        return {
            f"{name}_{row}{suffix}": [part]
            for row, parts in enumerate(self.rows(value))
            for suffix, part in zip(("", "_after", "_after_unit"), parts, strict=True)
        }


class FallbackField(forms.Field):
    """A list of steps. With `inherits`, None leaves them to the category."""

    def __init__(self, *, inherits: bool = True, **kwargs: Any) -> None:
        self.inherits = inherits
        help_text = "Each wait counts from the message before. If that cannot be sent, the next goes at once."
        defaults: dict[str, Any] = {"label": "If it stays unread", "required": False, "help_text": help_text}
        super().__init__(widget=FallbackInput(inherits=inherits), **defaults | kwargs)

    def to_python(self, value: str | None) -> list[Step] | None:
        if not value or value == NOTHING:
            return None if self.inherits and not value else []
        steps: list[Step] = []
        for channel, _, wait in (part.partition(" ") for part in value.split("; ")):
            if not (seconds := WAIT.to_python(wait)):
                raise forms.ValidationError(f"Say how long to wait before {Channel(channel).label} is sent.")
            steps.append({"channel": channel, "after_seconds": seconds})
        checked(check_fallback, steps)
        return steps

    def prepare_value(self, value: Any) -> Any:
        if value is None or isinstance(value, str):
            return value
        return "; ".join(f"{step['channel']} {WAIT.prepare_value(step['after_seconds'])}" for step in value) or NOTHING

    def has_changed(self, initial: Any, data: Any) -> bool:
        return super().has_changed(initial if self.inherits else initial or [], data)

    def in_words(self, text: str) -> str:
        steps = self.to_python(text)
        return "as its category says" if steps is None else describe_fallback(steps) or "nothing more"
