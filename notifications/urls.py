from django.urls import path

from notifications import callbacks

urlpatterns = [path("callbacks/<slug:name>", callbacks.receive)]
