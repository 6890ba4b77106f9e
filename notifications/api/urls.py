from django.urls import include, path

from core.api.views import routes
from notifications.api.batches import BatchViewSet
from notifications.api.inbox import InboxViewSet
from notifications.api.notifications import NotificationViewSet
from notifications.api.sending import SendingViewSet
from notifications.api.templates import TemplateViewSet

urlpatterns = [
    *routes(notifications=NotificationViewSet, users=InboxViewSet, sending=SendingViewSet, templates=TemplateViewSet),
    path("notifications/", include(routes(bulk=BatchViewSet))),
]
