"""A JSON object, edited as labelled rows."""

import json
from typing import Any

from django import forms

MAX_DEPTH = 32  # Deeper text is refused later, and stays in the plain box until then.


class MetadataInput(forms.Textarea):
    """The input is the JSON text. `metadata.js` hides it, draws rows, and writes them back only once one is edited."""

    def __init__(self, attrs: dict[str, Any] | None = None) -> None:
        super().__init__({"rows": 3, **(attrs or {})})

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context = super().get_context(name, value, attrs)
        try:
            tree = _node(json.loads(value or "null", object_pairs_hook=tuple))
        except (ValueError, RecursionError):
            return context
        if tree["kind"] in ("group", "empty"):
            context["widget"]["attrs"]["data-rows"] = json.dumps(tree.get("rows", []), ensure_ascii=False)
        return context


def _node(value: Any, name: str = "", depth: int = 0) -> dict[str, Any]:
    """A row. Numbers travel as text, because JavaScript would round long ones and turn 1.0 into 1."""
    if depth > MAX_DEPTH:
        raise ValueError
    if isinstance(value, tuple):
        return {"name": name, "kind": "group", "rows": [_node(each, key, depth + 1) for key, each in value]}
    if isinstance(value, list):
        return {"name": name, "kind": "list", "rows": [_node(each, "", depth + 1) for each in value]}
    if isinstance(value, str):
        return {"name": name, "kind": "text", "text": value}
    if value is None:
        return {"name": name, "kind": "empty"}
    return {"name": name, "kind": "boolean" if isinstance(value, bool) else "number", "text": json.dumps(value)}


class MetadataField(forms.JSONField):
    widget = MetadataInput

    def in_words(self, text: str) -> str:
        return _sentence(self.to_python(text) or {})


def _sentence(value: Any) -> str:
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_sentence(each)}" for key, each in value.items())
    return ", ".join(map(_sentence, value)) if isinstance(value, list) else str(value)
