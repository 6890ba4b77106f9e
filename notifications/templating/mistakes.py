"""What is wrong with a template, and where, in words for someone who does not program."""

import re
from typing import NamedTuple

from minijinja import TemplateError

from notifications.templating.filters import BadValue

PART_NAMES = {"subject": "subject", "content": "content", "html": "HTML"}

# The engine's wording, and ours. The first match counts.
CAUSES = {
    r"unexpected (?:end of input|`\}`), expected end of variable block": r"a {{ is not closed with }}",
    r"unexpected `\}`, expected end of block": r"a {% is not closed with %}",
    r"unexpected end of input, expected end of block": (
        r"something is left open. Each {% if %} needs an {% endif %}, and each {% for %} an {% endfor %}"
    ),
    r"unexpected `:`, expected end of variable block": (
        r"a colon cannot stand here. A filter takes its values in brackets, as in {{ total|money('EUR') }}"
    ),
    r"unexpected .*, expected end of variable block": (
        r"a {{ is not closed with }}, or holds more than one name. A variable's name has no spaces"
    ),
    r"unexpected end of variable block": r"something is missing between {{ and }}",
    r"unexpected end of block.*": r"something is missing between {% and %}",
    r"unexpected end of string": r"a quotation mark is not closed",
    r"unexpected end of comment": r"a {# is not closed with #}",
    r"unknown statement end(\w+)": r"this {% end\1 %} has no {% \1 %} to close",
    r"unknown statement (\w+)": r"“\1” cannot start a {% %} here. To show a variable, write {{ \1 }}",
    r"filter (\w+) is unknown": r"there is no filter named “\1”. Check the word after the |",
    r"(\w+) is not iterable": r"{% for %} needs a list, and was given a \1",
    r"tried to use \+ operator on .*string.*": r"+ only adds numbers. Join texts with ~",
}


class Mistake(NamedTuple):
    part: str  # A key of PART_NAMES.
    line: int | None
    sentence: str
    missing: str = ""  # The variable that was not given, where that is the cause.


def describe(part: str, source: str, error: TemplateError | BadValue) -> Mistake:
    where = f"The template's {PART_NAMES[part]}"
    if isinstance(error, BadValue):
        return Mistake(part, None, f"{where} cannot be filled in: {error}.")
    if error.kind == "UndefinedError" and error.range:
        name = source.encode()[slice(*error.range)].decode(errors="replace")
        return Mistake(part, error.line, f"{where} needs `{name}` (line {error.line}), which was not given.", name)
    if error.kind == "OutOfFuel":
        return Mistake(part, None, f"{where} takes too much work to fill in.")
    return explain(part, error.line, error.detail or error.kind)


def explain(part: str, line: int | None, detail: str) -> Mistake:
    """`detail` is in the engine's words."""
    plain = (match.expand(words) for pattern, words in CAUSES.items() if (match := re.fullmatch(pattern, detail)))
    sentence = f"The template's {PART_NAMES[part]} has a mistake in line {line}: {next(plain, detail)}."
    return Mistake(part, line, sentence)
