from collections.abc import Callable
from functools import wraps
from typing import Any

from django.contrib import admin
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.template.response import SimpleTemplateResponse, TemplateResponse
from django.urls import reverse
from django.utils import timezone

from core.admin_base import holds
from core.console.registry import LINKS, PANELS
from core.localtime import zone


class Console(admin.AdminSite):
    site_header = site_title = "Duebell"
    index_title = "Dashboard"
    site_url = None
    index_template = "admin/console/dashboard.html"
    app_index_template = "admin/console/section.html"

    # The navigation's order, as `app` and `app.model`. Whatever is not named follows the rest.
    order: tuple[str, ...] = ()

    def admin_view(self, view: Callable[..., Any], cacheable: bool = False) -> Any:
        @wraps(view)
        def in_operators_zone(request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
            user: Any = request.user
            with timezone.override(zone(user.zone_name)):
                response = view(request, *args, **kwargs)
                return response.render() if isinstance(response, SimpleTemplateResponse) else response

        return super().admin_view(in_operators_zone, cacheable)

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        links = [(link.text, reverse(link.url_name)) for link in LINKS if holds(request, link.scope)]
        return super().each_context(request) | {
            "console_links": [("Dashboard", reverse("admin:index")), *links],
            "may_audit": holds(request, "audit:read"),
        }

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        def place(name: str) -> int:
            return self.order.index(name) if name in self.order else len(self.order)

        apps = super().get_app_list(request, app_label)
        for app in apps:
            app["models"].sort(key=lambda entry: place(entry["model"]._meta.label_lower))
        return sorted(apps, key=lambda app: place(app["app_label"]))

    def index(self, request: HttpRequest, extra_context: dict[str, Any] | None = None) -> TemplateResponse:
        panels = [
            render_to_string(each.template, context, request)
            for each in sorted(PANELS, key=lambda each: each.position)
            if holds(request, each.scope) and (context := each.build(request)) is not None
        ]
        return super().index(request, {"panels": panels, **(extra_context or {})})
