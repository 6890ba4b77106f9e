"""People in the search box."""

from accounts.auth.scopes import Scope
from accounts.models import User
from accounts.selectors.search import search_users
from core.admin.display import url_of
from core.admin.search import MAX_SHOWN, Hit, Matches, Results, Search, SearchSource
from core.observe.health import admin_list


def matching_people(text: str) -> Matches:
    """Other sources find their rows through these, with `search.once(matching_people).named_in("user")`."""
    return Matches(search_users(User.objects.all(), text))


def find_people(search: Search) -> Results:
    found = User.objects.filter(id__any=search.once(matching_people).ids, deleted_at=None)
    hits = [
        Hit(
            str(user),
            url_of(user),
            [user.email, user.phone, user.username and f"Logs in as {user.username}", user.get_role_display()],
            "" if user.is_active else "Not active",
        )
        for user in found.order_by("name", "id")[: MAX_SHOWN + 1]
    ]
    return Results(hits, admin_list(User, q=search.text))


PEOPLE = SearchSource(
    10, Scope.USER_READ, "People", "By part of a name or login, or by a whole address, phone number or id.", find_people
)
