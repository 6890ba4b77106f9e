from uuid import UUID

from django.urls import include, path, register_converter
from django.urls.converters import UUIDConverter

from accounts.api.access import AccessViewSet
from accounts.api.auth import AuthViewSet
from accounts.api.calendar_links import CalendarLinkViewSet
from accounts.api.categories import CategoryViewSet
from accounts.api.devices import DeviceViewSet
from accounts.api.groups import GroupViewSet, UserGroupsViewSet
from accounts.api.hand_over import HandOverViewSet
from accounts.api.keys import ApiKeyViewSet
from accounts.api.organisation import OrganisationViewSet
from accounts.api.preferences import PreferenceViewSet
from accounts.api.privacy import PrivacyViewSet
from accounts.api.users import UserViewSet
from core.api.fields import EXTERNAL, ExternalUser
from core.api.views import routes


class UserConverter:
    regex = f"(?:me|{UUIDConverter.regex}|{EXTERNAL}[^/]+)"

    def to_python(self, value: str) -> UUID | ExternalUser | str:
        if value.startswith(EXTERNAL):
            return ExternalUser(value.removeprefix(EXTERNAL))
        return value if value == "me" else UUID(value)

    def to_url(self, value: UUID | str) -> str:
        return str(value)


register_converter(UserConverter, "user")

urlpatterns = routes(auth=AuthViewSet, api_keys=ApiKeyViewSet, users=UserViewSet)
urlpatterns += routes(users=PreferenceViewSet, categories=CategoryViewSet, groups=GroupViewSet)
urlpatterns += [path("users/<user:user_id>/", include(routes(devices=DeviceViewSet)))]
urlpatterns += routes(users=AccessViewSet)
urlpatterns += routes(users=PrivacyViewSet) + routes(users=HandOverViewSet) + routes(users=CalendarLinkViewSet)
organisation = OrganisationViewSet.as_view(
    {"get": "retrieve", "patch": "partial_update"}, detail=True, basename="organisation"
)
user_groups = UserGroupsViewSet.as_view({"get": "list"}, basename="user_groups", detail=False)
urlpatterns += [path("organisation", organisation), path("users/<user:user_id>/groups", user_groups)]
