"""Copying the rules of `<style>` blocks into `style` attributes, as many mail programs drop the blocks."""

import re
from contextlib import suppress
from functools import lru_cache, partial
from html import escape

from notifications.templating.stencils import Converter

# The work grows with tags times rules, and the stack with the depth of the tags. Larger pages go as they are.
MAX_TAGS = 10_000
MAX_WORK = 10_000_000
_STYLE = re.compile("<style", re.IGNORECASE)


def has_styles(html: str) -> bool:
    return _STYLE.search(html) is not None


@lru_cache(maxsize=16)
def inline(page: str) -> str:
    """What an attribute cannot say, such as `@media` and `:hover`, stays in its block. No link is ever fetched."""
    tags, selectors = page.count("<"), page.count("{") + page.count(",")
    if tags <= MAX_TAGS and tags * selectors <= MAX_WORK:
        import css_inline

        with suppress(css_inline.InlineError):
            return _inline(page)
    return page


@partial(Converter, quote=partial(escape, quote=False))
def _inline(page: str) -> str:
    import css_inline

    return css_inline.inline(page, keep_uninlined_css="all", link_tags="keep")
