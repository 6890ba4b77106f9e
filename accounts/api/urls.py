from uuid import UUID

from django.urls import register_converter
from django.urls.converters import UUIDConverter

from accounts.api.categories import CategoryViewSet
from accounts.api.preferences import PreferenceViewSet
from accounts.api.users import UserViewSet
from core.api.views import routes


class UserConverter:
    regex = f"me|{UUIDConverter.regex}"

    def to_python(self, value: str) -> UUID | str:
        return value if value == "me" else UUID(value)

    def to_url(self, value: UUID | str) -> str:
        return str(value)


register_converter(UserConverter, "user")

urlpatterns = routes(users=UserViewSet)
urlpatterns += routes(users=PreferenceViewSet, categories=CategoryViewSet)
