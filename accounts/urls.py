from django.urls import path

from accounts.setup import setup

urlpatterns = [path("setup/<str:token>", setup)]
