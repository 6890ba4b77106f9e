from django.urls import path

from reminders import pages
from reminders.messages import DONE_LINK, SNOOZE_LINK

urlpatterns = [path(f"{DONE_LINK}/<str:token>", pages.done), path(f"{SNOOZE_LINK}/<str:token>", pages.snooze)]
