"""The active locale, and phrases that are translated once their reader is known."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache
from typing import Any

from django.utils import translation

from core.language.tags import language_of, wording_locale

_locale = ContextVar("locale", default="")
_UNCHANGED = nullcontext()


def current_locale() -> str:
    """The tag that gettext and `core.language.formats` follow. It is empty for Duebell's own English."""
    return _locale.get()


def speaking(locale: str) -> AbstractContextManager[None]:
    """Write in this locale within the block. Staying in the present one costs nothing."""
    return _UNCHANGED if locale == _locale.get() else switchable(locale)


@contextmanager
def switchable(locale: str) -> Iterator[None]:
    """Like `speaking`, for a block that calls `switch_to` once it knows its reader."""
    before = _locale.get()
    switch_to(locale)
    try:
        yield
    finally:
        switch_to(before)


def switch_to(locale: str) -> None:
    _locale.set("" if language_of(locale) == "en" else locale)
    if shipped := wording_locale(locale):
        translation.activate(language_of(shipped))
    else:
        translation.deactivate()


class Phrase(str):
    """English text that can be said again in another language."""

    say: Callable[..., str]
    args: tuple[Any, ...]


def phrase(say: Callable[..., str], *args: Any) -> str:
    """What `say(*args)` gives in English. As a draft's variable or label, it reaches each reader in their language.

    So that a draft can be stored, `say` is a module's function, and takes JSON values, dates and decimals.
    """
    with speaking(""):
        words = Phrase(say(*args))
    words.say, words.args = say, args
    return words


@cache
def label(english: str) -> str:
    """A phrase for fixed words, which `gettext_noop` has marked."""
    return phrase(translation.gettext, english)


def localised(value: Any) -> Any:
    """The value with each phrase in it said in the current locale."""
    if isinstance(value, Phrase):
        return value.say(*value.args)
    if isinstance(value, dict):
        return {key: localised(each) for key, each in value.items()}
    return [localised(each) for each in value] if isinstance(value, list | tuple) else value
