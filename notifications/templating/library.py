"""Finding the version of a template for a channel and a reader's language."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from django.db.models import Subquery

from accounts.models import Organisation
from core.language.tags import SHIPPED, fallbacks, language_of, wording_locale
from notifications.models import MessageTemplate
from notifications.templating.built_in import built_in_templates, is_translated
from notifications.templating.filters import Reader
from notifications.templating.rendering import BadTemplate, Renderer, renderer


class Version(NamedTuple):
    """A template as one reader gets it."""

    template: MessageTemplate
    renderer: Renderer
    language: str  # Of its words. It is empty for a version that serves every language.
    reader_locale: str  # What filters follow.
    variables_locale: str  # For the dates and lengths of time that Duebell hands it as words.
    wording_locale: str  # For the buttons and the footer around it.


def choose(versions: Sequence[MessageTemplate], channel: str, locales: Sequence[str]) -> tuple[MessageTemplate, str]:
    """The best of a name's versions and its language. Some version is better than none, so the oldest comes last."""
    fitting = sorted((each for each in versions if each.channel in (channel, "")), key=lambda each: each.id)
    by_locale = {each.locale: each for each in sorted(fitting, key=lambda each: each.channel)}
    general = by_locale.get("")
    for tag in fallbacks(*locales):
        if tag in by_locale:
            return by_locale[tag], tag
        if general and tag in SHIPPED and is_translated(general):
            return general, tag
    last = general or by_locale.get("en") or by_locale[fitting[0].locale]
    return last, "en" if is_translated(last) else last.locale


class Library:
    """The named templates as they are now, read with one query. Make one for each batch."""

    def __init__(self, names: Iterable[str]) -> None:
        wanted = set(names) - {""}
        self._versions: dict[str, list[MessageTemplate]] = defaultdict(list)
        self._chosen: dict[tuple[str, str, str], Version] = {}
        self._default_locale = ""
        self._last: tuple[Mapping[str, Any], Renderer, Reader, dict[str, str]] | None = None
        self.about_user: set[str] = set()
        if wanted:
            rows = MessageTemplate.objects.filter(name__any=wanted, deleted_at=None)
            for row in rows.annotate(default_locale=Subquery(Organisation.objects.values("locale"))):
                self._versions[row.name].append(row)
                self._default_locale = row.default_locale or ""
                if renderer(row.subject, row.content, row.html).needs_recipient:
                    self.about_user.add(row.name)
        self.names = set(self._versions)

    def serves(self, name: str, channel: str) -> bool:
        return any(each.channel in (channel, "") for each in self._versions.get(name, ()))

    def get(self, name: str, channel: str) -> Renderer:
        """For a reader who has no language of their own."""
        return self.version(name, channel, "").renderer

    def version(self, name: str, channel: str, locale: str) -> Version:
        if (found := self._chosen.get((name, channel, locale))) is None:
            if not self.serves(name, channel):
                raise BadTemplate(f"There is no template named {name} for {channel}.", field="template_name")
            found = version_for(self._versions[name], channel, locale, self._default_locale)
            self._chosen[name, channel, locale] = found
        return found

    def render(self, template: Renderer, variables: Mapping[str, Any], reader: Reader) -> Mapping[str, str]:
        """A message's channels mostly share a version and the very same variables, and then also the result."""
        last = self._last
        if not (last and last[0] is variables and last[1] is template and last[2] == reader):
            self._last = last = variables, template, reader, template.render(variables, reader)
        return last[3]

    def require(self, name: str, field: str) -> None:
        if name and name not in self.names:
            raise BadTemplate(f"There is no template named {name}.", field=field)


def version_for(versions: Sequence[MessageTemplate], channel: str, locale: str, default_locale: str) -> Version:
    """`locale` is the reader's, and `default_locale` the organisation's."""
    locales = (locale, default_locale or "en")
    template, language = choose(versions, channel, locales)
    sources = (template.subject, template.content, template.html)
    if language != "en" and is_translated(template):
        sources = built_in_templates()[template.name].sources_in(language)
    ours = wording_locale(*locales)
    nearest = next((tag for tag in locales if language_of(tag) == language_of(language)), language)
    spoken = "" if language_of(nearest) == "en" else nearest
    return Version(template, renderer(*sources), language, locale or default_locale, spoken if language else ours, ours)
