"""Every setting comes from the environment and has a safe default. docs/reference/settings.md describes each."""

import json
import logging
import os
from datetime import timedelta
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import django_stubs_ext
from corsheaders.defaults import default_headers
from csp.constants import NONE, SELF
from django.conf import global_settings
from django.core.exceptions import ImproperlyConfigured

from config import backends, environment
from config.environment import flag, parsed, text, words
from core.crypto.keyfiles import stored_key
from core.values.localtime import zone

django_stubs_ext.monkeypatch()  # Lets Django's classes take type arguments at run time.
BASE_DIR = Path(__file__).resolve().parent.parent

# Where things are

DATA_DIR = environment.folder("DUEBELL_DATA_DIR", "~/.local/share/duebell")
DEMO = flag("DUEBELL_DEMO")
if DEMO:
    # The demo must never touch real data or send real mail.
    DATA_DIR /= "demo"
    for name in ("DATABASE_URL", "DATABASE_REPLICA_URL", "REDIS_URL", "EMAIL_URL"):
        os.environ.pop(name, None)
        os.environ.pop(f"{name}_FILE", None)
HEARTBEAT_FILE = text("HEARTBEAT_FILE")  # For health checks of processes that serve no HTTP.

SECRET_KEY = text("SECRET_KEY") or stored_key(DATA_DIR / "secret_key")
ENCRYPTION_KEY_FILE = None if text("ENCRYPTION_KEYS") else DATA_DIR / "encryption_keys"
ENCRYPTION_KEYS = words(stored_key(ENCRYPTION_KEY_FILE) if ENCRYPTION_KEY_FILE else text("ENCRYPTION_KEYS"))

DATABASES: dict[str, dict[str, Any]] = {
    "default": parsed("DATABASE_URL", backends.database, "postgres://user:password@host:5432/duebell")
    if text("DATABASE_URL")
    else backends.sqlite(str(DATA_DIR / "duebell.sqlite3"))
}
if _on_sqlite := DATABASES["default"]["ENGINE"] == "core.db.sqlite":
    DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
if text("DATABASE_REPLICA_URL"):
    if _on_sqlite:
        raise ImproperlyConfigured("DATABASE_REPLICA_URL needs DATABASE_URL to name the PostgreSQL that it copies.")
    DATABASES["replica"] = parsed("DATABASE_REPLICA_URL", backends.replica, "postgres://user:password@standby/duebell")
    DATABASE_ROUTERS = ["core.db.replica.Router"]
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = text("REDIS_URL")
_redis = parsed("REDIS_URL", backends.redis, f"redis://:password@host:6379/0 or {backends.SENTINEL_EXAMPLE}")
CACHES: dict[str, dict[str, Any]] = {"default": _redis.cache}

# Sending

EMAIL_URL = text("EMAIL_URL")
DEFAULT_FROM_EMAIL = text("DEFAULT_FROM_EMAIL", "Duebell <duebell@localhost>")
ALLOWED_PRIVATE_NETWORKS = parsed("ALLOWED_PRIVATE_NETWORKS", environment.networks, "10.0.0.0/8,127.0.0.1")
HOURLY_LIMITS = {"email": 10, "sms": 5, "push": 20, "in_app": 100}
HOURLY_LIMITS |= parsed("HOURLY_LIMITS", environment.counts, "email=10,sms=5")

# Monitoring

TRACING = bool(text("OTEL_EXPORTER_OTLP_ENDPOINT") or text("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT"))
if TRACING and not (find_spec("opentelemetry") and find_spec("opentelemetry.sdk")):
    raise ImproperlyConfigured("OTEL_EXPORTER_OTLP_ENDPOINT is set, which needs the extra: install duebell[tracing].")
# Keeping

MAX_PERIOD_DAYS = 36_500
ARCHIVE_DAYS = environment.periods("ARCHIVE_DAYS", MAX_PERIOD_DAYS, reminders=30, leases=30, notifications=30, audit=90)
PURGE = flag("PURGE")
PURGE_DAYS = environment.periods(
    "PURGE_DAYS", MAX_PERIOD_DAYS, reminders=366, leases=2557, payments=3653, notifications=366, audit=731, people=1096
)
_private_folder = {
    "location": DATA_DIR / "archives",
    "file_permissions_mode": 0o600,
    "directory_permissions_mode": 0o700,
}
STORAGES = {
    **global_settings.STORAGES,
    "archives": {
        "BACKEND": text("ARCHIVE_STORAGE", "django.core.files.storage.FileSystemStorage"),
        "OPTIONS": parsed("ARCHIVE_STORAGE_OPTIONS", json.loads, '{"location": "/backups"}', "{}")
        or ({} if text("ARCHIVE_STORAGE") else _private_folder),
    },
}

# Web

DEBUG = text("DEBUG").lower() in environment.ON  # Other programs give this name other values, which are no mistake.
_public_url = environment.url("PUBLIC_URL", ("http", "https"), "https://duebell.example.com")
PUBLIC_URL = _public_url.rstrip("/") or "http://127.0.0.1:8000"
PUBLIC_URL_IS_SET = bool(_public_url)
# Links are built from PUBLIC_URL and never from the Host header, so until it is set any host name may be used.
ALLOWED_HOSTS = words(text("ALLOWED_HOSTS")) or (
    [str(urlsplit(PUBLIC_URL).hostname), "localhost", "127.0.0.1", "[::1]"] if PUBLIC_URL_IS_SET else ["*"]
)
CSRF_TRUSTED_ORIGINS = [PUBLIC_URL] if PUBLIC_URL_IS_SET else []
TRUSTED_PROXIES = parsed("TRUSTED_PROXIES", environment.networks, "127.0.0.1,10.0.0.0/8")
SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")  # Removed from requests of any other sender.
SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = PUBLIC_URL.startswith("https:")
SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
SECURE_REDIRECT_EXEMPT = [r"^(live|ready|startup|health|metrics)$"]
SECURE_HSTS_SECONDS = 365 * 24 * 3600 if SECURE_SSL_REDIRECT else 0
# These two bind hosts that are not Duebell's, so only the owner of the domain can choose them.
SECURE_HSTS_INCLUDE_SUBDOMAINS = flag("SECURE_HSTS_INCLUDE_SUBDOMAINS")
SECURE_HSTS_PRELOAD = flag("SECURE_HSTS_PRELOAD")
if SECURE_HSTS_PRELOAD and not SECURE_HSTS_INCLUDE_SUBDOMAINS:
    raise ImproperlyConfigured("SECURE_HSTS_PRELOAD needs SECURE_HSTS_INCLUDE_SUBDOMAINS=true, or browsers refuse it.")
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]  # They ask for those two.
CONTENT_SECURITY_POLICY = {
    "DIRECTIVES": {
        "default-src": [SELF],
        "img-src": [SELF, "data:"],
        "object-src": [NONE],
        "base-uri": [NONE],
        "form-action": [SELF],
        "frame-ancestors": [NONE],
    }
}
CORS_ALLOWED_ORIGINS = words(text("CORS_ALLOWED_ORIGINS"))
CORS_URLS_REGEX = r"^/api/v1/"
CORS_ALLOW_HEADERS = [
    *default_headers,
    "idempotency-key",
    "x-idempotency-key",
    "if-match",
    "last-event-id",
    "x-request-id",
]
CORS_EXPOSE_HEADERS = words("Allow ETag Idempotent-Replayed RateLimit RateLimit-Policy Retry-After X-Request-ID")
DATA_UPLOAD_MAX_MEMORY_SIZE = 32 * 1024 * 1024
APPEND_SLASH = True

ROOT_URLCONF = "config.urls"
WSGI_APPLICATION = "config.wsgi.application"
INSTALLED_APPS = [
    "config",  # First, so that its commands take the place of Django's.
    "django.contrib.auth",  # Before the rest, so that its admin pages are there to be replaced.
    "core",
    "accounts",
    "notifications",
    "reminders",
    "leases",
    "config.console.ConsoleConfig",
    "django.contrib.contenttypes",
    "django.contrib.messages",
    "django.contrib.sessions",
    "django.contrib.staticfiles",
    "axes",
    "corsheaders",
    "django_celery_beat",
    "drf_spectacular",
    "drf_spectacular_sidecar",
    "rest_framework",
]
# The API and the probes use no cookies, so config.wsgi runs them through this shorter list.
API_MIDDLEWARE = [
    "core.http.middleware.request_context",
    "core.observe.request_metrics.RequestMetrics",
    *(["core.observe.tracing.request_spans"] if TRACING else []),
    "django.middleware.security.SecurityMiddleware",
    *(["corsheaders.middleware.CorsMiddleware"] if CORS_ALLOWED_ORIGINS else []),
]
MIDDLEWARE = [
    *API_MIDDLEWARE,
    "whitenoise.middleware.WhiteNoiseMiddleware",
    "csp.middleware.CSPMiddleware",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "core.http.middleware.page_input",
    "axes.middleware.AxesMiddleware",
]
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [BASE_DIR / "templates"],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
WHITENOISE_USE_FINDERS = True  # Files are served from the packages, so there is no collectstatic step.

TIME_ZONE = "UTC"
DEFAULT_TIMEZONE = parsed("DEFAULT_TIMEZONE", zone, "Europe/Berlin", "UTC").key
USE_TZ = True
# No middleware chooses a language, so the admin and the API stay English. See `core.language.speaking`.
# Django finds each app's catalogue. That of accounts is named to come before django.contrib.auth's "Email".
LOCALE_PATHS = [BASE_DIR / "templates" / "locale", BASE_DIR / "accounts" / "locale"]
FORMAT_MODULE_PATH = "config.formats"

# Access

AUTH_USER_MODEL = "accounts.User"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": "django.contrib.auth.password_validation.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": "django.contrib.auth.password_validation.CommonPasswordValidator"},
]
SIMPLE_JWT = {
    "ACCESS_TOKEN_LIFETIME": timedelta(minutes=15),
    "REFRESH_TOKEN_LIFETIME": timedelta(days=7),
    "USER_ID_CLAIM": "sub",
}
OIDC_ISSUER, OIDC_AUDIENCE = text("OIDC_ISSUER"), text("OIDC_AUDIENCE")
OIDC_JWKS_URL = environment.url("OIDC_JWKS_URL", ("http", "https"), "https://id.example.com/.well-known/jwks.json")
OIDC_USER_CLAIM = text("OIDC_USER_CLAIM", "sub")
OIDC_CLIENT_ID, OIDC_CLIENT_SECRET = text("OIDC_CLIENT_ID"), text("OIDC_CLIENT_SECRET")
OIDC_SCOPES = list(dict.fromkeys(["openid", *words(text("OIDC_SCOPES", "email profile"))]))
OIDC_GROUPS_CLAIM = text("OIDC_GROUPS_CLAIM", "groups")
OIDC_GROUP_ROLES = parsed(
    "OIDC_GROUP_ROLES", environment.group_roles, "it=administrator,desk=operator,estates=lease_manager,all=viewer"
)
PASSWORD_LOGIN = flag("PASSWORD_LOGIN") or not text("PASSWORD_LOGIN")
environment.check_identity_provider(passwords=PASSWORD_LOGIN)
if OIDC_ISSUER and not OIDC_CLIENT_ID:
    # The issuer can then only be meant for the API. Beside single sign-on there is no default: it would make a login
    # of every external id unasked, and one that needs no second factor.
    OIDC_AUDIENCE = OIDC_AUDIENCE or PUBLIC_URL
RATE_LIMITS = environment.rates("read=500/m write=100/m reminders_trigger=20/h auth_login=30/m")
RATE_LIMITS |= parsed("RATE_LIMITS", environment.rates, "read=1000/m,write=off,reminders_create=50/h")

AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    *(["django.contrib.auth.backends.ModelBackend"] if PASSWORD_LOGIN else []),  # Its sessions go with it.
    "accounts.auth.sessions.PasswordlessBackend",
]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]  # By name alone, a stranger could shut anyone out.
AXES_RESET_ON_SUCCESS = True
AXES_RESET_COOL_OFF_ON_FAILURE_DURING_LOCKOUT = False
AXES_HANDLER = "accounts.auth.lockout.Handler"
AXES_USERNAME_CALLABLE = "accounts.auth.lockout.hashed_name"
AXES_CLIENT_IP_CALLABLE = "accounts.auth.lockout.hashed_address"
AXES_LOCKOUT_CALLABLE = "accounts.auth.lockout.locked_out"
AXES_DISABLE_ACCESS_LOG = True  # The audit trail has logins, with their addresses encrypted.
AXES_ENABLE_ADMIN = AXES_VERBOSE = False

# API

REST_FRAMEWORK = {
    "DEFAULT_AUTHENTICATION_CLASSES": ["accounts.api.authentication.BearerAuthentication"],
    "DEFAULT_PERMISSION_CLASSES": [],  # Each operation names its scope.
    "DEFAULT_THROTTLE_CLASSES": ["accounts.api.throttling.CallerThrottle"],
    "DEFAULT_PARSER_CLASSES": ["core.api.formats.JSONParser"],
    "DEFAULT_RENDERER_CLASSES": ["core.api.formats.JSONRenderer"],
    "DEFAULT_CONTENT_NEGOTIATION_CLASS": "core.api.formats.LenientNegotiation",
    "DEFAULT_METADATA_CLASS": None,
    "EXCEPTION_HANDLER": "core.api.errors.exception_handler",
    "DATETIME_FORMAT": None,  # The renderer writes times, in UTC.
    "DEFAULT_SCHEMA_CLASS": "core.api.schema.OperationSchema",
    "UNAUTHENTICATED_USER": None,
}
SPECTACULAR_SETTINGS = {
    "TITLE": "Duebell API",
    "DESCRIPTION": "Reminders, leases that expire, and the notifications that both cause.",
    "VERSION": "1",
    "SCHEMA_PATH_PREFIX": "/api/v1",
    "SERVE_INCLUDE_SCHEMA": False,
    "SERVE_AUTHENTICATION": [],
    "POSTPROCESSING_HOOKS": ["core.api.schema.check_type_names"],
    "SWAGGER_UI_DIST": "SIDECAR",
    "SWAGGER_UI_FAVICON_HREF": "SIDECAR",
    "SWAGGER_UI_SETTINGS": {"deepLinking": True, "docExpansion": "none", "filter": True, "validatorUrl": None},
}

# Celery. Its messages only wake sweeps, so none needs an answer, a retry or a place on disk.

for name in ("BROKER_URL", "BROKER_READ_URL", "BROKER_WRITE_URL", "RESULT_BACKEND"):
    os.environ.pop(f"CELERY_{name}", None)  # Celery puts these above its settings, and they may be another program's.
CELERY_BROKER_URL = _redis.broker_url
CELERY_BROKER_USE_SSL = _redis.broker_ssl
CELERY_BROKER_CONNECTION_RETRY_ON_STARTUP = True
CELERY_BROKER_CONNECTION_MAX_RETRIES = None
CELERY_BROKER_CHANNEL_ERROR_RETRY = True  # Otherwise a refusal from a full or read-only Redis ends the worker.
CELERY_BROKER_TRANSPORT_OPTIONS = {
    "socket_timeout": 5,
    "socket_connect_timeout": 2,
    "socket_keepalive": True,
    "priority_steps": [0],  # One Redis list for each queue.
    **_redis.broker_options,
}
CELERY_TASK_IGNORE_RESULT = True
CELERY_TASK_PUBLISH_RETRY = False
CELERY_RESULT_EXPIRES = None
CELERY_WORKER_CANCEL_LONG_RUNNING_TASKS_ON_CONNECTION_LOSS = True  # There are none. Left unset, Celery warns.
CELERY_WORKER_ENABLE_REMOTE_CONTROL = False
CELERY_BEAT_SCHEDULER = "core.jobs.beat:Scheduler"
CELERY_BEAT_MAX_LOOP_INTERVAL = 1

_usual_level = "WARNING" if DEMO else "INFO"  # Log lines would scroll the demo's password out of sight.
LOG_LEVEL = parsed("LOG_LEVEL", lambda name: logging.getLevelNamesMapping()[name.upper()], "WARNING", _usual_level)
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {"json": {"()": "core.observe.logs.JsonFormatter"}},
    "handlers": {"console": {"class": "logging.StreamHandler", "formatter": "json"}},
    "root": {"handlers": ["console"], "level": LOG_LEVEL},
    "loggers": {
        "axes": {"level": "WARNING"},
        "celery": {"level": "WARNING"},
        # These quote URLs, which can hold a secret. Each failure is stored with its message.
        "urllib3": {"level": "CRITICAL"},
        "requests_hardened": {"level": "CRITICAL"},
        "django": {"handlers": [], "level": "WARNING"},
        # Django's lines about refused requests quote the path, which can hold a signed link.
        "django.request": {"level": "ERROR"},
    },
}
