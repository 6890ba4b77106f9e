from typing import Any, TypeVar

from django import forms
from django.db.models import QuerySet
from django.http import HttpRequest

from accounts.scopes import Scope
from core.actors import Actor
from core.admin_base import ScopedAdmin, actor_of, form_values
from core.models import Record

R = TypeVar("R", bound=Record)


class ServiceForm(forms.ModelForm):  # type: ignore[type-arg]
    def _post_clean(self) -> None:
        """The services check and set the values, under their locks. The form's instance stays as it was."""


class RecordAdmin(ScopedAdmin[R]):
    """A subclass connects `create` and `update` to its services."""

    read_scope: str = Scope.LEASE_READ
    write_scope: str | None = Scope.LEASE_WRITE
    form: Any = ServiceForm
    ordering = ["-id"]

    def create(self, values: dict[str, Any], actor: Actor) -> R:
        raise NotImplementedError

    def update(self, record: R, values: dict[str, Any], actor: Actor) -> R:
        raise NotImplementedError

    def get_queryset(self, request: HttpRequest) -> QuerySet[R]:
        return super().get_queryset(request).filter(deleted_at=None)

    def save_model(self, request: HttpRequest, obj: R, form: Any, change: bool) -> None:
        values, actor = form_values(form, changed_only=change), actor_of(request)
        saved = self.update(obj, values, actor) if change else self.create(values, actor)
        obj.__dict__.update(saved.__dict__)

    def save_related(self, *args: Any, **kwargs: Any) -> None:
        pass
