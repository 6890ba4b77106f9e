"""Filling in templates, in a sandbox that sees plain data only and limits both work and output."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from minijinja import Environment, TemplateError

from core.errors import Invalid
from notifications.models.templates import LONGEST_HTML, LONGEST_SUBJECT, LONGEST_TEXT

FUEL = 50_000  # Stops a runaway template within milliseconds, and is enough for a table of several hundred rows.
LONGEST = {"subject": LONGEST_SUBJECT * 2, "content": LONGEST_TEXT * 2, "html": LONGEST_HTML * 2}


class BadTemplate(Invalid):
    code = "template_error"


class Renderer:
    """A template's subject, text and HTML, compiled."""

    def __init__(self, subject: str, content: str, html: str) -> None:
        given = {"subject": subject, "content": content, "html": html}
        self._sources = {part: source for part, source in given.items() if source}
        self._environment = Environment(
            fuel=FUEL,
            debug=False,
            undefined_behavior="strict",
            auto_escape_callback=lambda part: "html" if part == "html" else None,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._environment.remove_global("debug")
        self.variables: set[str] = set()
        for part, source in self._sources.items():
            try:
                self._environment.add_template(part, source)
                self.variables |= self._environment.undeclared_variables_in_template(part)
            except TemplateError as error:
                raise BadTemplate(self._explain(part, error), field=part) from None

    def render(self, variables: Mapping[str, Any]) -> dict[str, str]:
        """The "subject", "text" and "html" of a message, for those that the template has."""
        rendered = {}
        for part in self._sources:
            try:
                text = self._environment.render_template(part, **variables).strip()
            except TemplateError as error:
                raise BadTemplate(self._explain(part, error), field="template_variables") from None
            if len(text) > LONGEST[part]:
                message = f"The template's {part} comes to more than {LONGEST[part]:,} characters."
                raise BadTemplate(message, field="template_variables")
            rendered["text" if part == "content" else part] = text
        return rendered

    def _explain(self, part: str, error: TemplateError) -> str:
        if error.kind == "UndefinedError" and error.range:
            name = self._sources[part].encode()[slice(*error.range)].decode(errors="replace")
            return f"The template's {part} needs `{name}` (line {error.line}), which was not given."
        if error.kind == "OutOfFuel":
            return f"The template's {part} takes too much work to fill in."
        return f"The template's {part} has a mistake in line {error.line}: {error.detail or error.kind}."


renderer = lru_cache(maxsize=256)(Renderer)
