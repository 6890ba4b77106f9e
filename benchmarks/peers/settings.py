"""The Django project in which the peers run, at the best settings found for each."""

import os
from datetime import timedelta
from urllib.parse import urlsplit

_database = urlsplit(os.environ["DATABASE_URL"])

SECRET_KEY = "a key for benchmarks, which run on loopback only"
ALLOWED_HOSTS = ["127.0.0.1"]
USE_TZ = True
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"
DATABASES = {
    "default": {
        "ENGINE": "django.db.backends.postgresql",
        "HOST": _database.hostname,
        "PORT": _database.port,
        "USER": _database.username,
        "NAME": _database.path[1:],
        "CONN_MAX_AGE": None,
        "OPTIONS": {"server_side_binding": True, "prepare_threshold": 2} if os.environ.get("PREPARED") else {},
    }
}
INSTALLED_APPS = ["django.contrib.auth", "django.contrib.contenttypes", "post_office", "stock"]
TEMPLATES = [{"BACKEND": "django.template.backends.django.DjangoTemplates"}]

EMAIL_HOST = "127.0.0.1"
EMAIL_PORT = int(os.environ.get("SMTP_PORT", "0"))
MEDIA_ROOT = os.environ.get("MEDIA_ROOT", "")
ATTACHMENT = os.environ.get("ATTACHMENT", "")  # A file there. A batch holds a copy of it in memory for each email.
POST_OFFICE = {"BATCH_SIZE": 1000 if ATTACHMENT else 4000, "THREADS_PER_PROCESS": 2, "LOG_LEVEL": 0}

ROOT_URLCONF = "stock.urls"
REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["rest_framework_simplejwt.authentication.JWTAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": ["rest_framework.permissions.IsAuthenticated"],
    "DEFAULT_RENDERER_CLASSES": ["rest_framework.renderers.JSONRenderer"],
}
SIMPLE_JWT = {"ACCESS_TOKEN_LIFETIME": timedelta(hours=1)}
