"""The base of every admin page: rights come from scopes, writes go through services, and no list counts every row."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple, TypeVar

from django import forms
from django.contrib import admin, messages
from django.contrib.admin.utils import unquote
from django.contrib.admin.widgets import RelatedFieldWidgetWrapper
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.db.models import BLANK_CHOICE_DASH, DateField, DateTimeField, Model, TimeField, UUIDField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import capfirst

from core.actors import Actor
from core.admin.display import choice_label
from core.admin.editing import EditedOnlyForm
from core.admin.fields import MetadataField, TimeZoneInput
from core.admin.fields.metadata import MetadataInput
from core.admin.forms import DateInput, SplitDateTimeInput, TimeInput, form_values, problems_as_messages, show_problem
from core.admin.history.links import to_archive
from core.admin.resubmission import TOKEN_FIELD
from core.db import replica
from core.db.counting import CappedPaginator
from core.db.deadlocks import retry_deadlock
from core.db.fields import EncryptedJSONField
from core.db.locks import advisory_lock
from core.errors import Problem

M = TypeVar("M", bound=Model)

MAX_NAMED = 3  # Objects that one warning names.


def actor_of(request: HttpRequest) -> Actor:
    user: Any = request.user
    actor: Actor = user.as_actor(ip=request.META.get("REMOTE_ADDR", ""))
    return actor


def render_page(request: HttpRequest, template: str, context: dict[str, Any]) -> TemplateResponse:
    """A page of our own, with the admin's header and navigation."""
    return TemplateResponse(request, template, admin.site.each_context(request) | context)


def holds(request: HttpRequest, scope: str | None) -> bool:
    return scope is not None and request.user.is_authenticated and actor_of(request).can(scope)


def confirmation_page(request: HttpRequest, question: str, consequence: str, back: str) -> HttpResponse | None:
    """A page that asks, and then repeats this POST. None once the answer is yes."""
    if "confirmed" in request.POST:
        return None
    repeated = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in ("csrfmiddlewaretoken", "index", TOKEN_FIELD)
    ]
    context = {"title": question, "consequence": consequence, "repeated": repeated, "back": back}
    return render_page(request, "admin/confirm.html", context)


def never(page: Any, request: HttpRequest, obj: Any = None) -> bool:
    """For a right that nobody has, as in `has_add_permission = never`."""
    return False


class Writes(NamedTuple):
    """A model's services. Each takes `actor`, after the values, the key and the values, or the key."""

    create: Callable[..., Model]
    update: Callable[..., Model]
    delete: Callable[..., None]


class ScopedAdmin(admin.ModelAdmin[M]):
    """Saving and deleting call services. A `Problem` that they raise is shown on the form."""

    read_scope: str
    write_scope: str | None = None  # None makes the pages read-only.
    writes: Writes
    empty_text = ""  # What the list says while it has no rows: what they are for, or where they come from.
    lists_from_replica = False
    # Fields whose meaning depends on another, such as a time on its zone. If someone else changes that other one, an
    # edit is shown again before it is saved.
    read_in: Mapping[str, str] = {}

    formfield_overrides = {
        DateField: {"widget": DateInput},
        DateTimeField: {"widget": SplitDateTimeInput},
        TimeField: {"widget": TimeInput},
    }
    view_on_site = False
    paginator = CappedPaginator
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER
    list_per_page = 50

    def has_module_permission(self, request: HttpRequest) -> bool:
        return self.has_view_permission(request)

    def has_view_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return holds(request, self.read_scope)

    def has_add_permission(self, request: HttpRequest) -> bool:
        return holds(request, self.write_scope)

    def has_change_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return holds(request, self.write_scope)

    def has_delete_permission(self, request: HttpRequest, obj: M | None = None) -> bool:
        return holds(request, self.write_scope)

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        # Django filters a list by any column that its URL names, which would give a hash away letter by letter.
        secret = any(part == "password" or part.endswith("_hash") for part in lookup.split("__"))
        return not secret and super().lookup_allowed(lookup, value, request)

    def values_of(self, form: Any, change: bool) -> dict[str, Any]:
        return form_values(form, changed_only=change)

    def save_model(self, request: HttpRequest, obj: M, form: Any, change: bool) -> None:
        values, actor = self.values_of(form, change), actor_of(request)
        saved = self.writes.update(obj.pk, values, actor=actor) if change else self.writes.create(values, actor=actor)
        vars(obj).update(vars(saved))

    def warnings_for(self, saved: Sequence[M]) -> Mapping[Any, Sequence[str]]:
        """What to point out about objects that were just saved, as sentences by primary key."""
        return {}

    def show_warnings(self, request: HttpRequest, saved: Sequence[M]) -> None:
        """Show each sentence once. Where several objects were saved, say which of them it is about."""
        warnings = self.warnings_for(saved) if saved else {}
        subjects: dict[str, list[M]] = {}
        for obj in saved:
            for sentence in warnings.get(obj.pk, ()):
                subjects.setdefault(sentence, []).append(obj)
        for sentence, objs in subjects.items():
            others = f" and {len(objs) - MAX_NAMED} more" if len(objs) > MAX_NAMED else ""
            about = f"{', '.join(map(str, objs[:MAX_NAMED]))}{others}: " if len(saved) > 1 else ""
            self.message_user(request, about + sentence, messages.WARNING)

    def response_add(self, request: HttpRequest, obj: M, post_url_continue: str | None = None) -> HttpResponse:
        response = super().response_add(request, obj, post_url_continue)
        self.show_warnings(request, [obj])
        return response

    def response_change(self, request: HttpRequest, obj: M) -> HttpResponse:
        response = super().response_change(request, obj)
        self.show_warnings(request, [obj])
        return response

    def delete_model(self, request: HttpRequest, obj: M) -> None:
        self.writes.delete(obj.pk, actor=actor_of(request))

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> HttpResponse:
        return self._elsewhere(request, object_id) or super().change_view(request, object_id, *args, **kwargs)

    def _elsewhere(self, request: HttpRequest, object_id: str) -> HttpResponse | None:
        """Where to go if the object is not here. Django would show its id, and leave for the front page."""
        if not self.has_view_permission(request) or self.get_object(request, unquote(object_id)) is not None:
            return None
        if moved := to_archive(self.model, object_id):
            return moved
        text = f"That {self.opts.verbose_name} is not here. The link may be incomplete, or the record deleted."
        self.message_user(request, text, messages.WARNING)
        return redirect(f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist")

    def changeform_view(
        self, request: HttpRequest, object_id: str | None = None, *args: Any, **kwargs: Any
    ) -> HttpResponse:
        if request.method != "POST":
            return super().changeform_view(request, object_id, *args, **kwargs)
        view = partial(super().changeform_view, request, object_id, *args, **kwargs)

        @transaction.atomic
        def save() -> HttpResponse:
            if object_id:
                # Each save sees the one before. Not a row lock, as services lock other rows first.
                advisory_lock("forms", object_id)
            return view()

        try:
            return retry_deadlock(save)
        except Problem as problem:
            request.refusal = problem  # type: ignore[attr-defined]
            return view()

    def get_form(self, request: HttpRequest, obj: M | None = None, change: bool = False, **kwargs: Any) -> Any:
        form: Any = super().get_form(request, obj, change, **kwargs)
        if obj:
            form = type(form.__name__, (EditedOnlyForm, form), {"read_in": self.read_in})
        refusal: Problem | None = getattr(request, "refusal", None)
        if refusal is not None:
            form = type(form.__name__, (form,), {"clean": lambda form: show_problem(form, refusal)})
        for field in form.base_fields.values():  # Last, as each subclass makes its fields anew.
            if isinstance(field, forms.ModelChoiceField):
                vars(field).setdefault("label_from_instance", choice_label)
        return form

    def formfield_for_dbfield(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        if db_field.name == "timezone":
            kwargs = {"widget": TimeZoneInput, "label": "Time zone", **kwargs}
        elif isinstance(db_field, EncryptedJSONField) and db_field.default is dict:
            kwargs = {"form_class": MetadataField, "widget": MetadataInput, **kwargs}
        field: Any = super().formfield_for_dbfield(db_field, request, **kwargs)
        if field and isinstance(field.widget, RelatedFieldWidgetWrapper):
            field.widget.can_delete_related = False  # Its cross reads as "clear this field", and deletes the object.
            field.widget.can_change_related = False  # Its pencil reads as "choose another", and edits the object.
        return field

    def formfield_for_choice_field(self, db_field: Any, request: HttpRequest, **kwargs: Any) -> Any:
        field: Any = super().formfield_for_choice_field(db_field, request, **kwargs)
        nothing = "Choose one" if field.required else "Not set"
        field.choices = [(key, nothing if (key, text) in BLANK_CHOICE_DASH else text) for key, text in field.choices]
        return field

    def guarded(self, view: Callable[..., HttpResponse], scope: str | None) -> Any:
        """Wrap a view for `get_urls`, so that only staff who hold the scope reach it."""

        def check(request: HttpRequest, **kwargs: Any) -> HttpResponse:
            if not holds(request, scope):
                raise PermissionDenied
            return view(request, **kwargs)

        check.allows = lambda request: holds(request, scope)  # type: ignore[attr-defined]  # For `may_open`.
        return self.admin_site.admin_view(check)

    def get_action_choices(self, request: HttpRequest, default_choices: Any = None) -> Any:
        return super().get_action_choices(request, [("", "Choose what to do")])

    def page_actions(self, obj: M) -> dict[str, str]:
        """Which of the list's actions this object's own page offers, and their labels."""
        return {}

    def page_context(self, request: HttpRequest, obj: M) -> dict[str, Any]:
        """What the template of a stored object's page needs besides the form."""
        return {}

    def render_change_form(self, request: HttpRequest, context: dict[str, Any], *args: Any, **kwargs: Any) -> Any:
        if obj := kwargs.get("obj"):
            allowed = self.get_actions(request)
            context["page_actions"] = [each for each in self.page_actions(obj).items() if each[0] in allowed]
            context |= self.page_context(request, obj)
        return super().render_change_form(request, context, *args, **kwargs)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        view = partial(super().delete_view, request, object_id, extra_context)
        with problems_as_messages(request):
            return self._elsewhere(request, object_id) or retry_deadlock(view)
        return self.response_post_save_change(request, self.model())

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        build = super().get_changelist_instance

        def with_rows() -> Any:
            changelist = build(request)
            len(changelist.result_list)  # Reads them now, and not when the page is drawn.
            return changelist

        on_replica = self.lists_from_replica and request.method == "GET" and replica.is_configured()
        changelist = replica.read(with_rows) if on_replica else build(request)
        changelist.title = capfirst(str(self.opts.verbose_name_plural))
        if not changelist.get_filters_params() and not changelist.query:
            changelist.full_result_count = changelist.result_count  # Or Django offers to "show all" of a whole list.
        return changelist

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        # The trail names objects by UUID. For any other kind of key, the entries of the whole model are the nearest.
        query = {"about": object_id} if isinstance(self.opts.pk, UUIDField) else {"type": self.opts.model_name}
        return redirect(reverse("admin:core_auditentry_changelist", query=query))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Services delete softly, so nothing that points at these goes with them.
        return [], {}, set(), []

    # Services keep the audit trail. Django's own log would hold a second, unencrypted copy of each object's name.

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        pass

    def log_change(self, *args: Any, **kwargs: Any) -> Any:
        pass

    def log_deletions(self, *args: Any, **kwargs: Any) -> Any:
        pass
