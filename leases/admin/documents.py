"""The documents on a lease's or a resource's page, and the page that adds and removes them."""

from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.db import transaction
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import URLPattern, path, reverse

from core.admin.base import actor_of, confirmation_page, render_page
from core.admin.fields.files import FilesField, store_files
from core.admin.forms import problems_on
from core.errors import Problem
from core.values.text import count_of
from leases.admin.base import R, RecordAdmin
from leases.models import Lease
from leases.services.documents import add_documents, documents_of, remove_document


class DocumentForm(forms.Form):
    uploads = FilesField(label="Files", required=True, help_text="Up to 10 MB at a time. They are stored encrypted.")
    staff_only = forms.BooleanField(
        label="For staff only", required=False, help_text="Otherwise the holder can read them too."
    )


class WithDocuments(RecordAdmin[R]):
    def get_urls(self) -> list[URLPattern]:
        view, name = self.guarded(self.documents_view, self.write_scope), f"{self.opts.model_name}_documents"
        return [path("<uuid:key>/documents/", view, name=name), *super().get_urls()]

    def page_context(self, request: HttpRequest, obj: R) -> dict[str, Any]:
        ids = [obj.id, obj.resource_id] if isinstance(obj, Lease) else [obj.id]
        return {"documents": documents_of(ids), "documents_url": self._url(obj)}

    def documents_view(self, request: HttpRequest, key: UUID) -> HttpResponse:
        record: Any = get_object_or_404(self.get_queryset(request), id=key)
        back = reverse(f"admin:leases_{self.opts.model_name}_change", args=[key])
        if "remove" in request.POST:
            return self._remove(request, record)
        form = DocumentForm(request.POST, request.FILES) if request.method == "POST" else DocumentForm()
        if form.is_valid():
            with problems_on(form):
                with transaction.atomic():
                    actor = actor_of(request)
                    ids = store_files(form.cleaned_data["uploads"], actor)
                    add_documents(record, ids, actor=actor, staff_only=form.cleaned_data["staff_only"])
                messages.success(request, f"{count_of(len(ids), 'document')} added.")
                return redirect(back)
        context = {"title": f"Documents: {record}", "opts": self.opts, "form": form, "back": back}
        return render_page(request, "admin/leases/documents/page.html", context | {"documents": documents_of([key])})

    def _remove(self, request: HttpRequest, record: Any) -> HttpResponse:
        file = {str(each.file.id): each.file for each in documents_of([record.id])}.get(request.POST["remove"])
        if file is None:
            messages.warning(request, "That document has been removed already.")
        elif asking := confirmation_page(request, f"Remove {file.name}?", "This cannot be undone.", self._url(record)):
            return asking
        else:
            try:
                remove_document(record, file.id, actor=actor_of(request))
            except Problem:
                raise Http404 from None
            messages.success(request, f"{file.name} was removed.")
        return redirect(self._url(record))

    def _url(self, record: Any) -> str:
        return reverse(f"admin:{self.opts.model_name}_documents", args=[record.id])
