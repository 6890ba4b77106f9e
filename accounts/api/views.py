from accounts.models import User
from accounts.selectors.users import find_user, named_user
from core import records
from core.api.views import ApiViewSet


class UserDetailViewSet(ApiViewSet):
    """The base of routes under /users/{id}, whose object is that user."""

    lookup_value_converter = "user"

    def find_object(self) -> User:
        return find_user(self.kwargs["id"], self.actor, str(self.operation.scope))


class AnyUserViewSet(UserDetailViewSet):
    """For routes that reach deleted users too, whose leases run on and whose data is still held."""

    def find_object(self) -> User:
        return records.fetch(User.objects.all(), id=named_user(self.kwargs["id"], self.actor))
