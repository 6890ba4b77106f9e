"""Audit entries as sentences. An action that is not listed here is worded from its name."""

from collections.abc import Iterable
from typing import Any

from django.contrib.auth import get_user_model
from django.utils.html import format_html
from django.utils.text import capfirst

from core.admin.history.facts import label_of, refs_in, show
from core.admin.history.names import Names, models_by_name, noun_of, with_article
from core.archive.kinds import Ref, kind_of
from core.db.fields import as_id
from core.models import AuditEntry
from core.values.text import join_words

MAX_FIELDS = 5

# What follows whoever acted, by action, or by kind of object and action. {it} is the object.
WORDING = {
    "acknowledged": "marked {it} as done",
    "archived": "moved {it} to the archive",
    "chased": "sent overdue notices for {it}",
    "device moved away": "registered a device of {it} for someone else",
    "device registered": "registered a device for {it}",
    "device removed": "removed a device of {it}",
    "document_added": "added a document to {it}",
    "document_changed": "changed who may read a document of {it}",
    "document_removed": "removed a document from {it}",
    "downloaded_changes_rows": "downloaded the changes made by {it}",
    "downloaded_missing_rows": "downloaded the rows missing from {it}",
    "downloaded_rejected_rows": "downloaded the rejected rows of {it}",
    "expired": "ended {it}",
    "fired": "sent {it}",
    "handed_over": "handed over what {it} looked after",
    "identity_tied": "tied a single sign-on account to {it}",
    "identity_untied": "untied the single sign-on account of {it}",
    "invitation_accepted": "accepted their invitation",
    "invitation_withdrawn": "withdrew the invitation of {it}",
    "key_shown": "displayed the key that opens exports of the archive",
    "calendar_link_issued": "got the link to the calendar feed of {it}",
    "calendar_link_revoked": "revoked the link to the calendar feed of {it}",
    "link_issued": "made a link to the preferences of {it}",
    "locked out": "was locked out after too many attempts to log in as {it}",
    "logged in": "logged in",
    "logged out": "logged out",
    "logged out, as a refresh token was used twice": "was logged out, because a login token was used twice",
    "login failed": "failed to log in as {it}",
    "login_link_issued": "made a link that logs in as {it}",
    "muted": "muted messages about one subject for {it}",
    "preferences_changed": "changed the preferences of {it}",
    "purged": "destroyed {it} in the archive",
    "raised_fencing_tokens": "raised the fencing tokens of all resources",
    "recomputed": "worked out the next time of {it} again",
    "recovery_code_used": "used a recovery code",
    "recovery_codes_replaced": "made new recovery codes",
    "replanned": "planned the notices of leases again",
    "replayed": "sent {it} again",
    "reset_requested": "asked to reset the password of {it}",
    "restored": "brought back {it}",
    "second_factor_removed": "removed the second factor of {it}",
    "second_factor_set_up": "set up a second factor",
    "skipped": "skipped one occurrence of {it}",
    "swept": "started, warned about, renewed or ended {it}",
    "token minted": "made a login token for {it}",
    "triggered": "sent {it} at once",
    "unarchived": "restored {it} from the archive",
    "unmuted": "ended a mute for {it}",
    "updated": "changed {it}",
    "wrong_code": "gave a wrong code for the second factor of {it}",
    "importsource imported": "imported a file",
    "knownkey rotated": "rotated the encryption keys",
    "pause paused": "paused sending",
    "pause resumed": "resumed sending",
    "suppression created": "stopped messages to an address",
    "suppression lifted": "allowed messages to a stopped address again",
    "user created": "added {it}",
    "user erased": "erased a person and their data",
    "user exported": "exported the data of {it}",
    "webhookendpoint rotated": "replaced the secret of {it}",
}
ACTORS = {"key": "The API key “{}”", "command": "The command “{}”", "sweep": "Duebell", "anonymous": "Someone"}


def load_names(entries: Iterable[AuditEntry], names: Names) -> None:
    names.load(ref for entry in entries for ref in (_person(entry), _object(entry), *refs_in(details_of(entry))) if ref)


def sentence(entry: AuditEntry, names: Names) -> str:
    """As HTML, with a link from each name that the viewer may follow. Call `load_names` first."""
    it, details = _it(entry, names), entry.details
    if entry.action == "updated" and (change := _change(entry, it, names)):
        return format_html("{} {}.", _who(entry, names), change)
    wording = WORDING.get(f"{entry.object_type} {entry.action}") or WORDING.get(entry.action)
    what = format_html(wording, it=it) if wording else _from_name(entry.action, it)
    if entry.object_type == "pause" and details.get("channels"):
        what = format_html(
            "{} by {}", what, join_words(_choice(entry, "channel", each) for each in details["channels"])
        )
    if until := show("until", details.get("until"), None, names):
        what = format_html("{} until {}", what, until)
    return format_html("{} {}.", _who(entry, names), what)


def details_of(entry: AuditEntry) -> dict[str, Any]:
    """Its details, with choices as their labels and relations as `Ref`s."""
    return {name: _choice(entry, name.removeprefix("previous_"), value) for name, value in entry.details.items()}


def _person(entry: AuditEntry) -> Ref | None:
    is_person = entry.actor_kind in ("user", "link") and entry.actor_id
    return Ref(str(get_user_model()._meta.model_name), entry.actor_id) if is_person and entry.actor_id else None


def _object(entry: AuditEntry) -> Ref | None:
    return Ref(entry.object_type, entry.object_id) if entry.object_id else None


def _who(entry: AuditEntry, names: Names) -> str:
    if not (person := _person(entry)):
        return format_html(ACTORS.get(entry.actor_kind, "{}"), entry.actor_name.replace("_", " "))
    # Someone who had no name acted under their id.
    link = names.link(person, "" if as_id(entry.actor_name) else entry.actor_name)
    return format_html("{}, through a link in a message,", link) if entry.actor_kind == "link" else link


def _it(entry: AuditEntry, names: Names) -> str:
    noun, details = noun_of(entry.object_type), entry.details
    model = models_by_name().get(entry.object_type)
    if isinstance(count := details.get("count"), int):
        return f"{count:,} {noun_of(entry.object_type, count)}"
    ref = _object(entry)
    if ref and (name := names.name(ref)):
        if model is get_user_model():
            return names.link(ref)
        if (kind := kind_of(model)) and name.lower().startswith(noun):  # As in "Lease of Van 2 to Ann".
            return format_html("the {}", names.link(ref, noun + name[len(noun) :]))
        quotes = "the {} {}" if kind and "“" in name else "the {} “{}”"
        return format_html(quotes, noun, names.link(ref))
    if name := details.get("name") or details.get("key"):
        return format_html("the {} “{}”", noun, name)
    if ref:
        return with_article(noun)
    return f"the {noun_of(entry.object_type, 2 if entry.action == 'exported' else 1)}"


def _change(entry: AuditEntry, it: str, names: Names) -> str:
    """Which fields were changed and, where the entry has it, from what to what."""
    details, model = details_of(entry), models_by_name().get(entry.object_type)
    fields = list(details.get("fields") or details.get("changes") or ())
    if "trigger_time" in fields:  # Its wall-clock copy changes with it.
        fields = [name for name in fields if name != "local_time"]
    told = [name for name in fields if name in details and name not in ("name", "key")][:MAX_FIELDS]
    parts: list[str] = []
    for name in told:
        old, new = (_value(name, details.get(key), model, names) for key in (f"previous_{name}", name))
        before = format_html(" from {}", old) if f"previous_{name}" in details else ""
        owner = "" if parts else format_html(" of {}", it)
        parts.append(format_html("the {}{}{} to {}", label_of(name, model), owner, before, new))
    if labels := list(dict.fromkeys(label_of(name, model) for name in fields if name not in told)):
        if len(labels) > MAX_FIELDS:
            labels[MAX_FIELDS - 1 :] = [f"{len(labels) - MAX_FIELDS + 1} other details"]
        parts.append(format_html("the {}{}", join_words(labels), "" if parts else format_html(" of {}", it)))
    return format_html("changed " + ", and ".join(["{}"] * len(parts)), *parts) if parts else ""


def _value(name: str, value: Any, model: Any, names: Names) -> str:
    return show(name, value, model, names) or ("0" if value == 0 else "none")


def _from_name(action: str, it: str) -> str:
    """A verb goes before the object, and `password changed` becomes "changed the password of"."""
    *before, last = action.replace("_", " ").split() or [""]
    if before and last.endswith("ed") and not before[0].endswith("ed"):
        return format_html("{} the {} of {}", last, " ".join(before), it)
    return format_html("{} {}", " ".join([*before, last]), it)


def _choice(entry: AuditEntry, name: str, value: Any) -> Any:
    model = models_by_name().get(entry.object_type)
    field = next((each for each in model._meta.concrete_fields if each.attname == name), None) if model else None
    if field and field.is_relation and (key := as_id(value)):
        return Ref(field.related_model._meta.model_name, key)
    if field and field.choices and isinstance(value, str | int):
        return capfirst(dict(field.flatchoices).get(value, value))
    return value
