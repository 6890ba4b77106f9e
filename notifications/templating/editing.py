"""Creating, changing, deleting and previewing templates."""

import re
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from accounts.auth.scopes import Scope
from accounts.channels import Channel
from accounts.services.organisation import load_organisation
from core import records
from core.actors import Actor
from core.errors import Conflict, Invalid
from core.language.speaking import localised, speaking
from core.language.tags import clean_locale
from core.observe import audit
from notifications.models import MessageTemplate
from notifications.templating import references
from notifications.templating.built_in import built_in_templates
from notifications.templating.filters import Reader
from notifications.templating.library import version_for
from notifications.templating.plain_text import with_text
from notifications.templating.rendering import BadTemplate, renderer

NAME = re.compile(r"[\w.-]+")
SAMPLE_USER = {"id": str(UUID(int=0)), "name": "Sample User", "email": "user@example.com"}


def live_templates() -> QuerySet[MessageTemplate]:
    return MessageTemplate.objects.filter(deleted_at=None)


@transaction.atomic
def create_template(values: dict[str, Any], *, actor: Actor) -> MessageTemplate:
    actor.require(Scope.NOTIFICATION_ADMIN)
    template = MessageTemplate(**_cleaned(values))
    _check(template)
    template.save(force_insert=True)
    audit.record(actor, "created", template)
    return template


@transaction.atomic
def update_template(template_id: UUID, values: dict[str, Any], *, actor: Actor) -> MessageTemplate:
    """Whatever names it follows a rename. Messages that are already waiting keep the wording that they were given."""
    template, values = _lock(template_id, actor), _cleaned(values)
    old_name = template.name
    changed = [name for name, value in values.items() if getattr(template, name) != value]
    if {"name", "channel", "locale"}.intersection(changed):
        _refuse_built_in(template, "renamed or given to one channel or language")
    if "channel" in changed:
        _refuse_in_use(template, "given to another channel", new_channel=values["channel"])
    for name in changed:
        setattr(template, name, values[name])
    if changed:
        _save(template, changed, actor)
    if "name" in changed:
        _follow_rename(old_name, template, actor)
    return template


@transaction.atomic
def put_template(values: dict[str, Any], *, actor: Actor) -> tuple[MessageTemplate, bool]:
    """Create or replace the version with this name, channel and locale, and say whether it is new."""
    version = {field: _cleaned(values)[field] for field in ("name", "channel", "locale")}
    if found := live_templates().filter(**version).values_list("id", flat=True).first():
        return update_template(found, values, actor=actor), False
    return create_template(values, actor=actor), True


def _cleaned(values: dict[str, Any]) -> dict[str, Any]:
    return values | {"locale": clean_locale(values["locale"])} if "locale" in values else values


def _save(template: MessageTemplate, changed: list[str], actor: Actor) -> None:
    _check(template)
    template.updated_at, template.is_stock = timezone.now(), False
    template.save()
    audit.record(actor, "updated", template, fields=changed)


def _follow_rename(old: str, renamed: MessageTemplate, actor: Actor) -> None:
    """Where the old name no longer serves every channel, its users move to the new one, and so do its versions."""
    new = renamed.name
    left = list(live_templates().select_for_update().filter(name=old))
    if any(not version.channel and (renamed.locale or renamed.channel or not version.locale) for version in left):
        return
    if left and not references.users_of(old):
        return
    for version in left:
        version.name = new
        _save(version, ["name"], actor)
    references.rename(old, new)


@transaction.atomic
def delete_template(template_id: UUID, *, actor: Actor) -> None:
    template = _lock(template_id, actor)
    _refuse_built_in(template, "deleted")
    _refuse_in_use(template, "deleted")
    template.deleted_at = timezone.now()
    template.save(update_fields=["deleted_at"])
    audit.record(actor, "deleted", template)


def preview(template: MessageTemplate, variables: Mapping[str, Any], locale: str = "") -> dict[str, str]:
    """The "subject", "text" and "html" that these variables give. A built-in template has samples for the rest.

    The reader has this locale, or else the template's.
    """
    samples = built_in_templates()[template.name].sample if template.name in built_in_templates() else {}
    version = version_for([template], template.channel, locale or template.locale, load_organisation().locale)
    reader = Reader(version.reader_locale, settings.DEFAULT_TIMEZONE, version.language)
    user = SAMPLE_USER | {"timezone": reader.zone, "locale": reader.locale}
    with speaking(version.variables_locale):
        variables = localised({"user": user, **samples, **variables})
    rendered = version.renderer.render(variables, reader)
    return with_text({"subject": "", "text": "", "html": "", **rendered}, Channel.EMAIL)


def _lock(template_id: UUID, actor: Actor) -> MessageTemplate:
    actor.require(Scope.NOTIFICATION_ADMIN)
    return records.fetch(live_templates().select_for_update(), id=template_id)


def _refuse_built_in(template: MessageTemplate, what: str) -> None:
    if template.name in built_in_templates() and not (template.channel or template.locale):
        raise Conflict(f"Duebell's own messages need this template, so it can be edited but not {what}.")


def _refuse_in_use(template: MessageTemplate, what: str, new_channel: str | None = None) -> None:
    """A version can go where another for its channel, in any language, is left to stand in for it."""
    stand_in = live_templates().filter(name=template.name, channel__in=["", template.channel]).exclude(id=template.id)
    if new_channel != "" and not stand_in.exists() and (users := references.users_of(template.name)):
        message = f"This template is in use by {' and '.join(users)}, so it cannot be {what}. Give them another first."
        raise Conflict(message, code="template_in_use")


def _check(template: MessageTemplate) -> None:
    if not NAME.fullmatch(template.name):
        raise Invalid("A name has only letters, digits, dots, hyphens and underscores.", field="name")
    records.check_lengths(MessageTemplate, {"name": template.name})
    if not (template.subject or template.content or template.html):
        raise Invalid("Give a subject, some content or HTML.", field="content")
    same = live_templates().filter(name=template.name, channel=template.channel, locale=template.locale)
    if same.exclude(id=template.id).exists():
        raise Conflict("There is already a template with this name for this channel and language.", field="name")
    renderer(template.subject, template.content, template.html).check_filters()
    if template.name in built_in_templates():
        try:
            preview(template, {})  # A slip here would fail every message of its kind.
        except BadTemplate as problem:
            known = ", ".join(["user", *built_in_templates()[template.name].sample])
            part = problem.mistake.part if problem.mistake else "content"
            raise BadTemplate(f"{problem.message} Its variables are: {known}.", field=part) from None
