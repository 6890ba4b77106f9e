from django.urls import path

from accounts import pages
from accounts.setup import setup

urlpatterns = [
    path("setup/<str:token>", setup),
    path("preferences/<str:token>", pages.preferences),
    path("unsubscribe/<str:token>", pages.unsubscribe),
]
