import pytest
from django.core.exceptions import ImproperlyConfigured
from kombu import Connection

from config import backends
from core.db.postgresql.hosts import address_of, each_host


@pytest.mark.parametrize(
    ("hosts", "expected"),
    [
        ("a,b", [("a", "5432"), ("b", "5432")]),
        ("a,b:6000", [("a", "5432"), ("b", "6000")]),
        ("[::1]:6000,b", [("::1", "6000"), ("b", "5432")]),
        ("a:6000", [("a", "6000")]),
    ],
)
def test_each_database_host_keeps_its_own_port(hosts, expected):
    config = backends.database(f"postgres://me:a%2Cb@{hosts}/duebell?sslmode=require")
    assert [address_of(each) for each in each_host({"host": config["HOST"], "port": config["PORT"]})] == expected
    assert (config["PASSWORD"], config["NAME"], config["OPTIONS"]["sslmode"]) == ("a,b", "duebell", "require")


@pytest.mark.parametrize(
    ("read", "url"),
    [
        (backends.database, "postgres://a,/duebell"),
        (backends.database, "postgres://a:x,b/duebell"),
        (backends.replica, "sqlite:///copy.sqlite3"),
        (backends.redis, "redis+sentinel://a,b"),
        (backends.redis, "redis+sentinel://a,b/name/x"),
        (backends.redis, "redis+sentinel://a,b/name?sentinel_pasword=x"),
        (backends.redis, "redis+sentinel://a,b/name?ssl_ca_certs=/ca.pem"),
    ],
)
def test_a_url_with_a_mistake_is_refused(read, url):
    with pytest.raises(ValueError):  # noqa: PT011
        read(url)


@pytest.mark.parametrize(
    ("read", "url", "sentence"),
    [
        (backends.database, "postgres://a,b/duebell?target_session_attrs=any", "only the primary"),
        (backends.database, "sqlite://duebell.sqlite3", "three slashes"),
        (backends.database, "sqlite://data/duebell.sqlite3", "three slashes"),
        (backends.redis, "redis://a:7000,b:7001", "cannot use Redis Cluster"),
        (backends.redis, "redis+cluster://a", "cannot use Redis Cluster"),
    ],
)
def test_a_url_that_could_never_work_says_why(read, url, sentence):
    with pytest.raises(ImproperlyConfigured, match=sentence):
        read(url)


def test_celery_reads_the_sentinels_and_an_awkward_password_as_they_were_given():
    redis = backends.redis("redis+sentinel://:a;b%2F@one,two:26000/Name/3?sentinel_password=c+d")
    with Connection(redis.broker_url) as broker:
        assert (broker.hostname, broker.port, broker.password, broker.virtual_host) == ("one", 26379, "a;b/", "3")
        assert len(broker.alt) == 2
    assert redis.broker_options["master_name"] == "Name"
    assert redis.broker_options["sentinel_kwargs"]["password"] == "c+d"
