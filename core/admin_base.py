"""The base of every admin page: rights come from scopes, writes go through services, and no list counts every row."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from django import forms
from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db import transaction
from django.db.models import Model, UUIDField
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import reverse
from django.utils.text import capfirst

from core.actors import Actor
from core.errors import Problem

M = TypeVar("M", bound=Model)

COUNT_LIMIT = 10_000
MOST_SELECTED = 500  # An action runs within one request, and its confirmation posts every id.


def actor_of(request: HttpRequest) -> Actor:
    user: Any = request.user
    actor: Actor = user.as_actor(ip=request.META.get("REMOTE_ADDR", ""))
    return actor


def holds(request: HttpRequest, scope: str | None) -> bool:
    return scope is not None and request.user.is_authenticated and actor_of(request).can(scope)


class AtLeast(int):
    """A count that stopped at its limit. It says so wherever a page prints it."""

    def __str__(self) -> str:
        return f"{self:,}+"


def capped_count(rows: Any) -> int:
    count = int(rows.order_by().values("pk")[: COUNT_LIMIT + 1].count())
    return AtLeast(COUNT_LIMIT) if count > COUNT_LIMIT else count


class CappedPaginator(Paginator[Any]):
    @cached_property
    def count(self) -> int:
        return capped_count(self.object_list)


def ask_first(request: HttpRequest, question: str, consequence: str, back: str) -> HttpResponse | None:
    """A page that asks, and then repeats this POST. None once the answer is yes."""
    if "confirmed" in request.POST:
        return None
    repeated = [
        (name, value)
        for name, values in request.POST.lists()
        for value in values
        if name not in ("csrfmiddlewaretoken", "index")
    ]
    context = {"title": question, "consequence": consequence, "repeated": repeated, "back": back}
    return TemplateResponse(request, "admin/console/ask.html", admin.site.each_context(request) | context)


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

    def delete_model(self, request: HttpRequest, obj: M) -> None:
        self.writes.delete(obj.pk, actor=actor_of(request))

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            return super().changeform_view(request, *args, **kwargs)
        except Problem as problem:
            request.refusal = problem  # type: ignore[attr-defined]
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, obj: M | None = None, change: bool = False, **kwargs: Any) -> Any:
        form = super().get_form(request, obj, change, **kwargs)
        refusal: Problem | None = getattr(request, "refusal", None)
        if refusal is None:
            return form

        def clean(self: forms.ModelForm[M]) -> None:
            show_problem(self, refusal)

        return type(form.__name__, (form,), {"clean": clean})

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        try:
            return super().delete_view(request, object_id, extra_context)
        except Problem as problem:
            self.message_user(request, problem.message, messages.ERROR)
            return self.response_post_save_change(request, self.model())

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        changelist = super().get_changelist_instance(request)
        changelist.title = capfirst(str(self.opts.verbose_name_plural))
        return changelist

    def history_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        # The trail names objects by UUID. For any other kind of key, the entries of the whole model are the nearest.
        query = {"q": object_id} if isinstance(self.opts.pk, UUIDField) else {"type": self.opts.model_name}
        return redirect(reverse("admin:core_auditentry_changelist", query=query))

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> Any:
        # Services delete softly, so nothing that points at these goes with them.
        names = [str(obj) for obj in objs]
        return names, {self.opts.verbose_name_plural: len(names)}, set(), []

    def apply(self, request: HttpRequest, rows: Iterable[M], service: Callable[[M], object], done: str = "") -> None:
        """Run a service on each row in a transaction of its own, and report on them. `done` is a past participle."""
        succeeded = 0
        for row in rows:
            try:
                with transaction.atomic():
                    service(row)
                succeeded += 1
            except Problem as problem:
                self.message_user(request, f"{row}: {problem.message}", messages.ERROR)
        if succeeded and done:
            noun = self.opts.verbose_name if succeeded == 1 else self.opts.verbose_name_plural
            self.message_user(request, f"{succeeded} {noun} {done}.", messages.SUCCESS)

    def confirm(
        self,
        request: HttpRequest,
        selected: Any,
        question: str,
        service: Callable[[M], object],
        done: str,
        form: forms.Form | None = None,
    ) -> HttpResponse | None:
        """The body of an action that asks first. It then applies the service to exactly the rows that were shown."""
        rows = list(selected[: MOST_SELECTED + 1])
        if len(rows) > MOST_SELECTED:
            self.message_user(request, f"Select at most {MOST_SELECTED} at a time.", messages.ERROR)
        elif "confirmed" in request.POST and (form is None or form.is_valid()):
            self.apply(request, rows, service, done)
        else:
            context = {"title": question, "rows": rows, "opts": self.opts, "action": request.POST["action"]}
            context["form"] = form
            return TemplateResponse(request, "admin/confirm.html", self.admin_site.each_context(request) | context)
        return None

    # Services keep the audit trail. Django's own log would hold a second, unencrypted copy of each object's name.

    def log_addition(self, *args: Any, **kwargs: Any) -> Any:
        pass

    def log_change(self, *args: Any, **kwargs: Any) -> Any:
        pass

    def log_deletions(self, *args: Any, **kwargs: Any) -> Any:
        pass


@admin.action(description="Delete selected %(verbose_name_plural)s", permissions=["delete"])
def delete_selected(page: Any, request: HttpRequest, selected: Any) -> Any:
    """In place of Django's, which loads any number of rows, and calls those deleted that a service refused."""
    question = f"Delete these {page.opts.verbose_name_plural}?"
    return page.confirm(request, selected, question, lambda row: page.delete_model(request, row), "deleted")


def show_problem(form: forms.BaseForm, problem: Problem) -> None:
    for detail in problem.details or [{"field": "", "message": problem.message}]:
        field = detail["field"].partition(".")[0]
        names = (field, field.removesuffix("_id"))
        form.add_error(next((name for name in names if name in form.fields), None), detail["message"])


def form_values(form: forms.ModelForm[Any], *, changed_only: bool) -> dict[str, Any]:
    """A form's data as a service takes it: relations as ids."""
    values = {}
    for name in form.changed_data if changed_only else form.cleaned_data:
        value = form.cleaned_data[name]
        field = form.fields[name]
        if isinstance(field, forms.ModelChoiceField) and not isinstance(field, forms.ModelMultipleChoiceField):
            values[f"{name}_id"] = value and value.pk
        else:
            values[name] = {} if isinstance(field, forms.JSONField) and value is None else value
    return values
