"""The text of a message that was written only as HTML."""

import re
from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from accounts.channels import Channel
from notifications.templating.stencils import Converter

_BRIEF = (Channel.SMS, Channel.PUSH)
_BLANK_LINES = re.compile(r"\n{3,}")
# inscriptis unescapes what its parser has unescaped already, which would turn "&currency=" in a link into "¤cy=".
_AMPERSAND = re.compile(r"&(?:amp;|#0*38;|#x0*26;|(?=[\w.%-]+=))", re.IGNORECASE)


def with_text(wording: Mapping[str, str], channel: str) -> dict[str, str]:
    """The wording, with a text made from its HTML where it has none. An SMS or a push makes do with a subject."""
    if wording.get("text") or not wording.get("html") or (channel in _BRIEF and wording.get("subject")):
        return dict(wording)
    return {**wording, "text": _text_of(wording["html"])}


def _convert(html: str) -> str:
    """The words of the HTML, with the address of each link."""
    from inscriptis import get_text

    lines = get_text(_AMPERSAND.sub("&amp;amp;", html), _config()).splitlines()
    return _BLANK_LINES.sub("\n\n", "\n".join(line.rstrip() for line in lines)).strip()


_text_of = lru_cache(maxsize=16)(Converter(_convert))  # A batch often gives many people the very same HTML.


@cache
def _config() -> Any:
    """Emails are laid out with tables, so a row becomes a line of text and not a row of padded columns."""
    from inscriptis.css_profiles import CSS_PROFILES
    from inscriptis.html_properties import Display
    from inscriptis.model.config import ParserConfig
    from inscriptis.model.html_element import HtmlElement
    from inscriptis.model.tag import CustomHtmlTagHandlerMapping

    def ignore(*args: Any) -> None:
        pass

    row, cell = HtmlElement(display=Display.block), HtmlElement(display=Display.inline, suffix=" ")
    handlers: dict[str, Any] = dict.fromkeys(("table", "tr", "td", "th"), ignore)
    return ParserConfig(
        css=CSS_PROFILES["strict"] | {"tr": row, "td": cell, "th": cell},
        display_links=True,
        display_images=True,
        custom_html_tag_handler_mapping=CustomHtmlTagHandlerMapping(handlers, handlers),
    )
