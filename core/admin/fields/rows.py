"""The base of widgets that show the same few inputs in each of several rows."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from typing import Any

from django import forms


class RowsInput(forms.Widget):
    suffixes: Sequence[str]  # Each input's name is the field's, followed by one of these.

    def rows(self, value: Any) -> Sequence[tuple[str, ...]]:
        """The texts of the inputs that show this value, in at least one row."""
        raise NotImplementedError

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        context["widget"]["rows"] = self.rows(value)
        return context

    def posted_rows(self, data: Any, name: str) -> Iterator[tuple[str, ...]]:
        keys = [name + suffix for suffix in self.suffixes]
        columns = (data.getlist(key) if hasattr(data, "getlist") else [str(data.get(key) or "")] for key in keys)
        return zip_longest(*columns, fillvalue="")

    def as_posted(self, name: str, value: Any) -> dict[str, list[str]]:
        columns = zip(*self.rows(value), strict=True)
        return {name + suffix: list(column) for suffix, column in zip(self.suffixes, columns, strict=True)}
