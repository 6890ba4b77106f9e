from django.contrib import admin
from django.urls import include, path
from django.views.generic import RedirectView

from core.admin.pages import register_pages
from core.api import docs, probes
from core.api.routing import ApiResolver

admin.autodiscover()
register_pages(admin.site)

api = ApiResolver(
    "api/v1/",
    "accounts.api.urls",
    "notifications.api.urls",
    "reminders.api.urls",
    "leases.api.urls",
    "core.api.archive",
    "core.api.files",
)

probe_urls = [
    path("live", probes.live, name="live"),
    path("ready", probes.ready, name="ready"),
    path("startup", probes.startup, name="startup"),
    path("health", probes.health, name="health"),
    path("metrics", probes.metrics, name="metrics"),
]

urlpatterns = [
    api,
    path("", include((probe_urls, "probes"))),
    path("api/schema", docs.schema, name="schema"),
    path("api/docs", docs.page, name="api-docs"),
    path("", include("accounts.views.access.urls")),
    path("admin/", admin.site.urls),
    path("", include("accounts.urls")),
    path("", include("notifications.urls")),
    path("", include("reminders.urls")),
    path("", include("leases.urls")),
    path("", RedirectView.as_view(pattern_name="admin:index")),
]

handler404 = "core.api.errors.not_found"
handler500 = "core.api.errors.server_error"
