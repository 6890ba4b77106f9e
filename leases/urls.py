from django.urls import path

from leases.contracts.views import decide
from leases.pools.members.access import MEMBER_LINK
from leases.pools.members.views import by_link, by_login
from leases.scheduling.contents import DECIDE_LINK, EXTEND_LINK, RELEASE_LINK
from leases.views import extend, release

urlpatterns = [
    path(f"{EXTEND_LINK}/<str:token>", extend),
    path(f"{RELEASE_LINK}/<str:token>", release),
    path(f"{DECIDE_LINK}/<str:token>", decide),
    path(MEMBER_LINK, by_login),
    path(f"{MEMBER_LINK}/<str:token>", by_link),
]
