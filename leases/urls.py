from django.urls import path

from leases import pages
from leases.notices import EXTEND_LINK, RELEASE_LINK

urlpatterns = [path(f"{EXTEND_LINK}/<str:token>", pages.extend), path(f"{RELEASE_LINK}/<str:token>", pages.release)]
