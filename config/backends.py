"""Turning the URLs of the database and of Redis into the settings of Django, the cache and Celery.

A function raises `ValueError` for a URL that it cannot read, so that `environment.parsed` names the variable.
"""

import re
import ssl
from typing import Any, NamedTuple
from urllib.parse import SplitResult, parse_qsl, quote, unquote, urlsplit

import environ
from django.core.exceptions import ImproperlyConfigured

POSTGRESQL_SCHEMES = ("postgres", "postgresql", "psql", "pgsql")
SENTINEL_SCHEMES = ("redis+sentinel", "rediss+sentinel")
SENTINEL_EXAMPLE = "redis+sentinel://:password@host1:26379,host2:26379/mymaster/0"
SENTINEL_OPTIONS = {"sentinel_username", "sentinel_password", "ssl_ca_certs", "ssl_certfile", "ssl_keyfile"}
REDIS_TIMEOUT = 0.5  # Nothing needs Redis to be right, so nothing waits long for it.


def _hosts(url: SplitResult, default_port: int) -> list[tuple[str, int]]:
    """Each host and port of a list that is separated by commas."""
    each = [urlsplit(f"//{address}") for address in url.netloc.rpartition("@")[2].split(",")]
    if any(host.port == 0 or (len(each) > 1 and not host.hostname) for host in each):
        raise ValueError
    return [(host.hostname or "", host.port or default_port) for host in each]


def _postgresql(url: str, **options: Any) -> dict[str, Any]:
    parts = urlsplit(url)
    hosts = _hosts(parts, 5432)
    if parts.scheme not in POSTGRESQL_SCHEMES or not (hosts[0][0] or parts.path.strip("/")):
        raise ValueError
    config: dict[str, Any] = environ.Env.db_url_config(url)
    if len(hosts) > 1:  # django-environ gives ports to the wrong hosts unless every host has one.
        config["HOST"], config["PORT"] = (",".join(map(str, column)) for column in zip(*hosts, strict=True))
    config["OPTIONS"] = {
        "tcp_user_timeout": 10_000,
        "keepalives_idle": 5,  # The timeout above does not start until something has been sent.
        "keepalives_interval": 2,
        **options,
        **config.get("OPTIONS", {}),
    }
    return config | {"ENGINE": "core.db.postgresql", "CONN_MAX_AGE": None, "CONN_HEALTH_CHECKS": True}


def database(url: str) -> dict[str, Any]:
    """The entry of `DATABASES` for the database that takes the writes."""
    if urlsplit(url).scheme == "sqlite":
        if urlsplit(url).netloc:  # django-environ would drop it, and open another file or a database in memory.
            raise ImproperlyConfigured(
                "For SQLite, DATABASE_URL needs three slashes before a relative path, and four for an absolute one."
            )
        if not urlsplit(url).path.strip("/"):
            raise ValueError
        return sqlite(environ.Env.db_url_config(url)["NAME"])
    config = _postgresql(
        url,
        connect_timeout=3,  # With the database away, callers get their 503 quickly.
        target_session_attrs="read-write",  # After a failover, a connection to a standby would be kept for ever.
    )
    if "," in config["HOST"] and config["OPTIONS"]["target_session_attrs"] not in ("read-write", "primary"):
        raise ImproperlyConfigured("Of the hosts in DATABASE_URL, only the primary will do. Drop target_session_attrs.")
    return config


def sqlite(path: str) -> dict[str, Any]:
    options = {
        # A transaction that starts as a reader cannot wait for the write lock, so each takes it at once.
        "transaction_mode": "IMMEDIATE",
        "timeout": 20,
        "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON;"
        "PRAGMA journal_size_limit=67108864",  # Otherwise the log stays for ever as large as it once was.
    }
    return {"ENGINE": "core.db.sqlite", "NAME": path, "CONN_MAX_AGE": None, "OPTIONS": options}


def replica(url: str) -> dict[str, Any]:
    """The entry of `DATABASES` for a streaming replica. Of several hosts, the first standby is used."""
    return _postgresql(url, connect_timeout=2, target_session_attrs="read-only")


class Redis(NamedTuple):
    cache: dict[str, Any]  # The entry of `CACHES`.
    broker_url: str
    broker_ssl: dict[str, Any] | None = None
    broker_options: dict[str, Any] = {}


def redis(url: str) -> Redis:
    if not url:
        return Redis({"BACKEND": "django.core.cache.backends.dummy.DummyCache"}, "memory://")
    parts = urlsplit(url)
    # Without this, Celery would accept any certificate.
    tls = {"ssl_cert_reqs": ssl.CERT_REQUIRED} if parts.scheme.startswith("rediss") else None
    if parts.scheme in SENTINEL_SCHEMES:
        return _through_sentinels(parts, tls)
    if "cluster" in parts.scheme or (parts.scheme in ("redis", "rediss") and len(_hosts(parts, 6379)) > 1):
        raise ImproperlyConfigured(
            f"Duebell cannot use Redis Cluster. Give REDIS_URL one server, or Sentinels as in {SENTINEL_EXAMPLE}"
        )
    if parts.scheme not in ("redis", "rediss") or not (parts.hostname or parts.path.strip("/")):
        raise ValueError
    return Redis(_cache(url), url, tls)


def _cache(location: str, **options: Any) -> dict[str, Any]:
    timeouts = {"SOCKET_CONNECT_TIMEOUT": REDIS_TIMEOUT, "SOCKET_TIMEOUT": REDIS_TIMEOUT}
    return {"BACKEND": "django_redis.cache.RedisCache", "LOCATION": location, "OPTIONS": timeouts | options}


def _through_sentinels(url: SplitResult, tls: dict[str, Any] | None) -> Redis:
    hosts, given = _hosts(url, 26379), dict(parse_qsl(url.query.replace("+", "%2B")))
    path = re.fullmatch(r"/([^/]+)(?:/([0-9]*))?", url.path)
    files = {name: value for name, value in given.items() if name.startswith("ssl_")}
    if not (path and hosts[0][0]) or given.keys() - SENTINEL_OPTIONS or (files and not tls):
        raise ValueError
    name, number = unquote(path[1]), path[2] or "0"
    login = ":".join(quote(unquote(part or ""), safe="") for part in (url.username, url.password))
    login = "" if login == ":" else f"{login}@"
    tls = tls and tls | files
    secured = {"ssl": True, **tls} if tls else {}
    to_sentinels = {
        "username": given.get("sentinel_username"),
        "password": given.get("sentinel_password"),
        "socket_timeout": REDIS_TIMEOUT,
        "socket_connect_timeout": REDIS_TIMEOUT,
        **secured,
    }
    cache = _cache(
        f"redis://{login}primary/{number}",
        CONNECTION_FACTORY="django_redis.pool.SentinelConnectionFactory",
        CONNECTION_POOL_KWARGS={"service_name": name, **secured},  # As the URL's host, the name would lose its case.
        SENTINELS=hosts,
        SENTINEL_KWARGS=to_sentinels,
    )
    addresses = (f"[{host}]:{port}" if ":" in host else f"{host}:{port}" for host, port in hosts)
    broker_url = ";".join(f"sentinel://{login}{address}/{number}" for address in addresses)
    return Redis(cache, broker_url, tls, {"master_name": name, "sentinel_kwargs": to_sentinels})
