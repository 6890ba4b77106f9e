"""Filling in templates, in a sandbox that sees plain data only and limits both work and output."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from minijinja import Environment, TemplateError

from core.errors import Invalid
from core.language.speaking import Phrase
from notifications.models.templates import MAX_HTML_LENGTH, MAX_SUBJECT_LENGTH, MAX_TEXT_LENGTH
from notifications.templating import filters
from notifications.templating.filters import BadValue, Reader
from notifications.templating.mistakes import Mistake, describe, explain

FUEL = 50_000  # Stops a runaway template within milliseconds, and is enough for a table of several hundred rows.
MAX_LENGTHS = {"subject": MAX_SUBJECT_LENGTH * 2, "content": MAX_TEXT_LENGTH * 2, "html": MAX_HTML_LENGTH * 2}
ANYONE = Reader()

_TAG = r"(?:\{%(?![-+]?\s*raw\b)(?:(?!%\}).){0,2000}%\}|\{#(?:(?!#\}).){0,2000}#\})"
_RAW_TEXT = r"\{%[-+]?\s*raw\s*[-+]?%\}.*?(?=\{%[-+]?\s*endraw|\Z)"
_RAW_TEXT_OR_TAG_LINE = re.compile(rf"({_RAW_TEXT})|^[ \t]*((?:{_TAG}[ \t]*)+)\r?\n", re.MULTILINE | re.DOTALL)
# Each of these also matches to the end of the text, so that none of them ever backtracks.
_STRING = r"""(?:"(?:[^"\\]|\\.)*"?|'(?:[^'\\]|\\.)*'?)"""
_CODE = rf"\{{[{{%](?:{_STRING}|.)*?(?:[%}}]\}}|\Z)"
_RAW_TEXT_COMMENT_OR_CODE = re.compile(rf"{_RAW_TEXT}|\{{#.*?(?:#\}}|\Z)|({_CODE})", re.DOTALL)
_STRING_OR_FILTER = re.compile(rf"{_STRING}|(?:\||\{{%[-+]?\s*filter\b)\s*(\w+)", re.DOTALL)
_HOLD_NO_NULLS = {str, Phrase, int, float, bool}
_ASKS_ABOUT_NULL = re.compile(r"\b(?:[nN]one|tojson)\b")


class BadTemplate(Invalid):
    code = "template_error"
    mistake: Mistake | None = None  # Where it is in the template, if it is in one place.


class Renderer:
    """A template's subject, text and HTML, compiled."""

    def __init__(self, subject: str, content: str, html: str) -> None:
        given = {"subject": subject, "content": content, "html": html}
        self._sources = {part: _without_tag_lines(source) for part, source in given.items() if source}
        # A null reads as empty text, also to filters. Only a template that tests for null is given it as it is.
        self._sees_nulls = any(map(_ASKS_ABOUT_NULL.search, self._sources.values()))
        self._environment = Environment(
            filters=filters.FILTERS,
            fuel=FUEL,
            debug=False,
            undefined_behavior="strict",
            auto_escape_callback=lambda part: "html" if part == "html" else None,
            finalizer=_print_null_as_nothing if self._sees_nulls else None,
        )
        self._environment.remove_global("debug")
        self.variables: set[str] = set()
        for part, source in self._sources.items():
            try:
                self._environment.add_template(part, source)
                self.variables |= self._environment.undeclared_variables_in_template(part)
            except TemplateError as error:
                raise _refusal(describe(part, source, error), field=part) from None
        self.needs_recipient = "user" in self.variables or any(map(filters.NEEDS_ZONE.search, self._sources.values()))

    def paths(self) -> set[str]:
        """The variables with the parts of them that are used, as in `order.total`."""
        find = self._environment.undeclared_variables_in_template
        return {path for part in self._sources for path in find(part, nested=True)}

    def check_filters(self) -> None:
        """Refuse a filter that does not exist. The engine finds one only when a message comes to that line."""
        for part, source in self._sources.items():
            for code in _RAW_TEXT_COMMENT_OR_CODE.finditer(source):
                for used in _STRING_OR_FILTER.finditer(source, *code.span(1)) if code[1] else ():
                    if used[1] and not self._environment.eval_expr("name is filter", name=used[1]):
                        line = source.count("\n", 0, used.start(1)) + 1
                        raise _refusal(explain(part, line, f"filter {used[1]} is unknown"), field=part)

    def render(self, variables: Mapping[str, Any], reader: Reader = ANYONE) -> dict[str, str]:
        """The "subject", "text" and "html" of a message, for those that the template has."""
        filters.reader.set(reader)
        variables, rendered = {name: variables[name] for name in self.variables if name in variables}, {}
        if not (self._sees_nulls or _HOLD_NO_NULLS.issuperset(map(type, variables.values()))):
            variables = _blank_nulls(variables)
        for part, source in self._sources.items():
            try:
                text = self._environment.render_template(part, **variables).strip()
            except (TemplateError, BadValue) as error:
                raise _refusal(describe(part, source, error), field="template_variables") from None
            if len(text) > MAX_LENGTHS[part]:
                message = f"The template's {part} comes to more than {MAX_LENGTHS[part]:,} characters."
                raise BadTemplate(message, field="template_variables")
            rendered["text" if part == "content" else part] = text
        return rendered


def _refusal(mistake: Mistake, *, field: str) -> BadTemplate:
    refusal = BadTemplate(mistake.sentence, field=field)
    refusal.mistake = mistake
    return refusal


def _without_tag_lines(source: str) -> str:
    """Make a line that holds only tags print nothing. Its break moves into the last tag, to keep line numbers."""

    def absorb(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        tags = match[2].rstrip()
        closer = 3 if tags[-3] in "-+" else 2
        return f"{tags[:-closer]}\n{tags[-closer:]}"

    return _RAW_TEXT_OR_TAG_LINE.sub(absorb, source)


def _blank_nulls(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _blank_nulls(each) for key, each in value.items()}
    if isinstance(value, list):
        return [_blank_nulls(each) for each in value]
    return "" if value is None else value


def _print_null_as_nothing(value: Any) -> Any:
    return "" if value is None else NotImplemented


renderer = lru_cache(maxsize=256)(Renderer)
