"""BCP 47 language tags, such as `pt-BR`. The empty tag means that none was chosen."""

import re
import reprlib
from functools import cache, lru_cache

from core.errors import Invalid

MAX_LENGTH = 35
# The languages of Duebell's own wording, each by its own name.
SHIPPED = {
    "en": "English",
    "de": "Deutsch",
    "es": "Español",
    "fr": "Français",
    "pt": "Português",
    "ar": "العربية",
    "ja": "日本語",
}

_REGIONAL = "de-AT de-CH en-AU en-CA en-GB en-IN en-US es-MX fr-CA fr-CH pt-BR pt-PT zh-Hans zh-Hant"
_TAG = re.compile(
    r"(?P<language>[a-z]{2,3})(?P<script>-[a-z]{4})?(?P<region>-[a-z]{2}|-[0-9]{3})?"
    r"(?P<rest>(-[a-z0-9]{5,8}|-[0-9][a-z0-9]{3})*(-[a-z0-9](-[a-z0-9]{1,8})+)?)"
)


def clean_locale(text: str) -> str:
    """The tag in its usual spelling. It also reads `pt_br`, and a language's name, as spreadsheets have them."""
    tag = text.strip().casefold().replace("_", "-")
    if not tag:
        return ""
    if len(tag) <= MAX_LENGTH and (parts := _TAG.fullmatch(tag)):
        language, script, region, rest = (parts[name] or "" for name in ("language", "script", "region", "rest"))
        if language in SHIPPED or language in _names():
            return f"{language}{script.title()}{region.upper()}{rest}"
    if named := _tags_by_name().get(tag):
        return named
    raise Invalid(f"Unknown language {reprlib.repr(text)}. Use a BCP 47 tag, such as de or pt-BR.", field="locale")


def language_of(tag: str) -> str:
    return tag.partition("-")[0]


@lru_cache(maxsize=256)
def fallbacks(*tags: str) -> tuple[str, ...]:
    """Each tag, followed by its shorter forms: `pt-BR` and `de` give `pt-BR`, `pt` and `de`."""
    split = [tag.split("-") for tag in tags if tag]
    return tuple(dict.fromkeys("-".join(parts[:end]) for parts in split for end in range(len(parts), 0, -1)))


@lru_cache(maxsize=256)
def wording_locale(*tags: str) -> str:
    """The first of these tags in whose language Duebell has its own wording. It is empty for English."""
    found = next((tag for tag in tags if language_of(tag) in SHIPPED), "")
    return "" if language_of(found) == "en" else found


def english_name(tag: str) -> str:
    """As in "Portuguese (pt-BR)"."""
    name = _names().get(language_of(tag), tag)
    return f"{name} ({tag})" if "-" in tag else name


def common_tags() -> list[str]:
    """What a chooser suggests: the languages with a two-letter code, and the regional forms most asked for."""
    return sorted([*_REGIONAL.split(), *(code for code in _names() if len(code) == 2)], key=english_name)


@cache
def _names() -> dict[str, str]:
    from babel import Locale

    return {code: name for code, name in Locale("en").languages.items() if code.isalpha() and code != "root"}


@cache
def _tags_by_name() -> dict[str, str]:
    return {name.casefold(): code for code, name in (*_names().items(), *SHIPPED.items())}
