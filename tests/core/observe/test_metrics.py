from contextlib import suppress

import pytest
from django.db import OperationalError, connection, transaction
from django.test.utils import CaptureQueriesContext

from core.observe import metrics
from notifications.models import Notification, Pause, Provider
from tests.core.observe.conftest import refuse_queries
from tests.factories import LeaseFactory, ReminderFactory, UserFactory, prefer
from tests.support.texts import texts  # noqa: F401

MOVED = "duebell_notifications_total"


def test_metrics_take_the_scope_or_an_admin_session(client, api_with, monitor, administrator):
    refused = client.get("/metrics")
    assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")
    assert api_with("user:read").client.get("/metrics").status_code == 403
    assert monitor.get("/metrics").status_code == 200
    client.force_login(administrator, "django.contrib.auth.backends.ModelBackend")
    assert client.get("/metrics").status_code == 200


def test_each_outcome_is_counted_with_its_reason(clock, scrape, committed, send, sweep, mailbox):
    asleep, unreachable = UserFactory(), UserFactory(email="")
    prefer(asleep, quiet_hours={"start": "11:00", "end": "13:00"})
    mailbox.reply("550 5.7.1 Refused", times=1)
    with committed():
        for user in ({}, {}, {"user_id": asleep.id}, {"user_id": unreachable.id}):
            send(**user)
        sweep()
    read = scrape()
    assert read("duebell_notifications_queued_total", channel="email") == 4
    states = [("sent", ""), ("failed", "rejected"), ("pending", "quiet_hours"), ("skipped", "no_address")]
    assert [read(MOVED, channel="email", status=status, reason=reason) for status, reason in states] == [1] * 4
    assert read(MOVED) == 4
    assert [read("duebell_send_attempts_total", outcome=each) for each in ("accepted", "permanent")] == [1, 1]
    assert (read("duebell_send_seconds_count"), read("duebell_dead_letters")) == (2, 1)


def test_a_message_is_counted_once_however_often_it_is_retried_or_replayed(
    clock, scrape, committed, api, send, sweep, mailbox
):
    mailbox.reply("452 4.2.2 The mailbox is full", at="rcpt", times=8)
    with committed():
        message = send()
        for _ in range(2):
            for _ in range(4):
                sweep()
                clock.advance(hours=1)
            api.post(f"/notifications/{message()['id']}/replay", expect=200)
        sweep()
    read = scrape()
    assert [read(MOVED, status=status) for status in ("pending", "failed", "sent")] == [1, 1, 1]
    assert read("duebell_send_attempts_total") == 9


def test_failed_webhook_deliveries_are_counted_apart(scrape):
    for channel in ("email", "webhook", "webhook"):
        Notification.objects.create(channel=channel, status="failed")
    assert (scrape()("duebell_dead_letters"), scrape()("duebell_webhook_dead_letters")) == (1, 2)


def test_our_series_start_at_zero_so_that_prometheus_sees_the_first_burst(scrape, committed, send, sweep, mailbox):
    before = scrape().counters()
    with committed():
        send(), ReminderFactory(), LeaseFactory()
        sweep()
    assert [series for series in scrape().counters() if series not in before and "duebell_" in str(series)] == []


def test_lateness_leaves_out_messages_that_were_held(clock, scrape, committed, send, sweep, mailbox):
    asleep = UserFactory()
    prefer(asleep, quiet_hours={"start": "11:00", "end": "13:00"})
    with committed():
        send(), send(user_id=asleep.id)
        clock.advance(seconds=3)
        sweep()
        clock.advance(hours=1)
        sweep()
    read = scrape()
    assert read(MOVED, status="sent") == 2
    assert (read("duebell_lateness_seconds_count"), read("duebell_lateness_seconds_sum")) == (1, 3)
    assert [read("duebell_lateness_seconds_bucket", le=bound) for bound in ("2.0", "5.0", "+Inf")] == [0, 1, 1]


def test_lateness_counts_a_text_though_its_log_says_how_it_was_billed(clock, scrape, committed, send, sweep, texts):  # noqa: F811
    with committed():
        send(user_id=texts.patient.id, channel="sms")
        clock.advance(seconds=3)
        sweep()
    assert [entry["what"] for entry in Notification.objects.get().log] == ["billed"]
    assert scrape()("duebell_lateness_seconds_sum", channel="sms") == 3


def test_reminders_and_leases_are_counted_unless_rolled_back(clock, scrape, committed, sweep):
    with committed():
        ReminderFactory(), LeaseFactory()
        with suppress(ZeroDivisionError), transaction.atomic():
            ReminderFactory(), LeaseFactory()
            raise ZeroDivisionError
        clock.advance(hours=2)
        assert [scrape()("duebell_backlog", queue=queue) for queue in ("reminders", "leases")] == [1, 1]
        assert scrape()("duebell_backlog_age_seconds", queue="reminders") == 3600
        sweep()
    read = scrape()
    assert [read(f"duebell_reminders_{what}_total") for what in ("created", "fired")] == [1, 1]
    assert [read("duebell_lease_events_total", event=event) for event in ("created", "expired")] == [1, 1]
    assert read("duebell_backlog") == 0


def test_requests_are_counted_by_view_and_probes_are_not(scrape, api, owner, client):
    api.get(f"/users/{owner.id}", expect=200)
    client.get("/ready"), client.get("/admin/"), client.generic("ODD", "/nowhere/at/all/")
    read = scrape()
    name = "django_http_responses_total_by_status_view_method_total"
    assert {tuple(each.labels.values()) for each in read.samples if each.name == name and each.value} == {
        ("GET", "200", "users-detail"),
        ("GET", "302", "admin"),
        ("<invalid method>", "404", "<unnamed view>"),
    }
    assert read("django_http_requests_latency_seconds_by_view_method_count") == 3


def test_a_series_that_only_this_process_knows_is_not_shown_before_its_flush(scrape, monitor, client):
    client.options("/api/v1/users")
    assert b'method="OPTIONS"' not in monitor.get("/metrics").content
    assert scrape()("django_http_responses_total_by_status_view_method_total", method="OPTIONS") == 1


def test_gauges_show_breakers_pauses_and_waiting_messages(clock, scrape, send, sweep, mailbox):
    Provider.objects.update(probe_at=clock.ahead(minutes=1))
    Pause.objects.create(channel="sms")
    send()
    sweep()
    read = scrape()
    assert read("duebell_breaker_open", provider="smtp", channel="email") == 1
    assert read("duebell_channel_paused") == read("duebell_channel_paused", channel="sms") == 1
    assert read("duebell_waiting_for_provider", channel="email") == 1


def test_messages_that_wait_for_their_turn_are_counted_and_are_no_trouble(trouble, scrape, send, sweep, mailbox):
    Provider.objects.update(send_rate=1)
    send(), send(), send()
    sweep()
    assert (scrape()("duebell_throttled"), trouble()) == (2, {})


def test_a_flush_writes_only_what_is_new_and_survives_a_failure(scrape, committed, django_assert_num_queries):
    with django_assert_num_queries(0):
        metrics.flush()
    with committed():
        ReminderFactory()
    with pytest.raises(OperationalError), transaction.atomic(), connection.execute_wrapper(refuse_queries):
        metrics.flush()
    assert [scrape()("duebell_reminders_created_total") for _ in range(2)] == [1, 1]


def test_hourly_sums_are_kept_for_five_weeks_and_totals_for_good(clock, scrape, committed, sweep):
    start, name = clock.now, "duebell_reminders_created_total"
    for _ in range(3):
        with committed():
            ReminderFactory()
        metrics.flush()
        clock.advance(minutes=40)
    assert [(hour.hour, value) for hour, _, value in metrics.hourly(name, start.replace(minute=30))] == [
        (12, 2),
        (13, 1),
    ]
    clock.advance(days=34, hours=22, minutes=30)
    sweep("core.prune_metrics")
    assert [value for *_, value in metrics.hourly(name, start)] == [1]
    assert scrape()(name) == 3


def test_counts_stop_at_the_cap(scrape, send, monkeypatch):
    monkeypatch.setattr("core.db.counting.COUNT_LIMIT", 2)
    for _ in range(3):
        send()
    assert scrape()("duebell_backlog", queue="email") == 2


def test_no_query_of_a_scrape_or_a_check_reads_or_sorts_a_large_table(clock, monitor, send, sweep):
    send(), ReminderFactory(), LeaseFactory()
    sweep()
    send()
    clock.advance(hours=2)
    with CaptureQueriesContext(connection) as queries:
        monitor.get("/metrics"), monitor.get("/health")
    large = ('"notifications_notification"', '"reminders_reminder"', '"leases_lease"', '"leases_payment"')
    reads = [query["sql"] for query in queries if any(table in query["sql"] for table in large)]
    assert 20 < len(reads) < 50
    with connection.cursor() as cursor:
        for sql in reads:
            cursor.execute(f"{connection.ops.explain_query_prefix()} {sql}")
            plan = str(cursor.fetchall())
            assert "LIMIT" in sql
            assert any(index in plan for index in ("_due", "_stuck", "_parked", "_not_sent")), (sql, plan)
            assert "TEMP B-TREE" not in plan, (sql, plan)
            assert "Sort" not in plan, (sql, plan)
