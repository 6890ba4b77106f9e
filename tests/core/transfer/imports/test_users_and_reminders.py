from datetime import UTC, datetime

import pytest

from accounts.models import User
from core.models import AuditEntry
from notifications.models import Notification
from reminders.models import Reminder

STAFF = "Employee ID,First name,Surname,E-mail,Mobile,Active,Team,Role\n"
ANN = "007,Ann,Lee,ann@example.com,+44 20 7946 0958,yes,Sales,administrator\n"
TASKS = "Ref,Email,Title,Date,Time,Repeat,Channels,Priority\n"
RENT = "1,owner@example.com,Pay the rent,2027-01-04,5:30 pm,monthly,Email,High\n"


def test_users_are_created_then_updated_and_get_no_access(run):
    assert run("users", STAFF + ANN, "--timezone", "europe/london").counts == {"created": 1}
    assert run("users", STAFF + ANN).counts == {"unchanged": 1}
    ann = User.objects.get()
    assert (ann.name, ann.phone, ann.timezone, ann.revision) == ("Ann Lee", "+442079460958", "Europe/London", 1)
    assert (ann.role, ann.metadata["Team"]) == ("", "Sales")

    assert run("users", STAFF + ANN.replace("yes", "no")).counts == {"updated": 1}
    assert not User.objects.get().is_active


def test_a_user_without_an_id_is_found_by_address_and_not_by_name(run, owner, outsider):
    file = "Name,Email\nThe Owner,owner@example.com\nOutsider,\n"

    assert run("users", file).counts == {"updated": 1, "created": 1}
    assert run("users", file).counts == {"unchanged": 2}
    assert User.objects.get(id=owner.id).name == "The Owner"


def test_bad_users_are_rejected_with_their_causes(run):
    result = run("users", f"Name,Email,Phone\nA,a-at-example,\nB,,12345\n{'c' * 201},,\nD,,\n")

    assert result.counts == {"created": 1, "rejected": 3}
    for row, words in {2: "not an email address", 3: "country code", 4: "at most 200"}.items():
        assert words in result.causes[row]


def test_an_imported_reminder_arrives_once_however_often_it_is_imported(run, owner, clock, sweep, mailbox):
    assert run("reminders", TASKS + RENT, "--timezone", "Europe/Berlin", "--dry-run")["messages_today"] == 1
    assert run("reminders", TASKS + RENT, "--timezone", "Europe/Berlin").counts == {"created": 1}
    assert Reminder.objects.get().due_at == datetime(2027, 1, 4, 16, 30, tzinfo=UTC)

    clock.advance(hours=5)
    sweep()
    assert run("reminders", TASKS + RENT).counts == {"unchanged": 1}
    sweep()

    assert [(email.recipient, email.subject) for email in mailbox.messages] == [(owner.email, "Pay the rent")]


def test_a_reminder_is_moved_by_a_new_edition_but_stays_with_its_user(run, owner):
    run("reminders", TASKS + RENT)

    assert run("reminders", TASKS + RENT.replace("2027-01-04,5:30 pm", "2027-02-01,")).counts == {"updated": 1}
    assert Reminder.objects.get().due_at == datetime(2027, 2, 1, 9, tzinfo=UTC)
    assert "another user" in run("reminders", TASKS + RENT.replace("owner", "other")).causes[2]


def test_past_and_unreadable_reminders_are_rejected_and_leave_no_user(run):
    rows = [
        "1,a@example.com,Past,2026-01-04,,,,",
        "2,b@example.com,Clock,2027-03-01,25:00,,,",
        "3,c@example.com,Rule,2027-03-01,,sometimes,,",
        "4,d@example.com,Channel,2027-03-01,,,pigeon,",
        "5,e@example.com,Good,2027-03-01,,once,,",
    ]
    result = run("reminders", TASKS + "\n".join(rows))

    assert result.counts == {"created": 1, "rejected": 4}
    assert "in the past" in result.causes[2]
    assert User.objects.get().email == "e@example.com"


@pytest.mark.parametrize(
    ("kind", "header", "row"),
    [
        ("users", "Employee ID,Name,Email,Timezone,Active", "{n},U{n},u{n}.{day}@example.com,Etc/GMT+{day},{active}"),
        ("reminders", "Ref,Email,Title,Date", "{n},u{n}@example.com,Call {day},2028-01-0{day}"),
    ],
)
def test_changed_rows_are_written_together_and_each_is_audited(run, kind, header, row, django_assert_max_num_queries):
    def edition(day):
        return "\n".join([header, *(row.format(n=n, day=day, active=day % 2) for n in range(100))])

    run(kind, edition(1))
    with django_assert_max_num_queries(30 + 5):  # Five look for rows that can be passed over.
        assert run(kind, edition(2)).counts == {"updated": 100}

    assert AuditEntry.objects.filter(action="updated").values("object_id").distinct().count() == 100
    assert run(kind, edition(2)).counts == {"unchanged": 100}


def test_a_user_is_found_by_the_address_that_an_edition_gave_them(run):
    run("users", STAFF + ANN)
    run("users", STAFF + ANN.replace("ann@", "lee@"))
    run("reminders", TASKS + RENT.replace("owner@", "lee@"))

    assert Reminder.objects.get().user == User.objects.get()


def test_an_edition_withdraws_the_messages_of_only_those_reminders_that_it_moves(run, owner, clock, sweep):
    rows = "Ref,Email,Title,Date\n" + "".join(f"{n},{owner.email},Call,{{}}\n" for n in range(3))
    run("reminders", rows.format(*["2027-01-05"] * 3))
    clock.advance(days=1)
    sweep("reminders.fire")

    result = run("reminders", rows.format("2027-02-01", "2026-01-01", "2027-01-05"))

    assert result.counts == {"updated": 1, "rejected": 1, "unchanged": 1}
    assert Notification.objects.values("source_id").distinct().count() == 3
    withdrawn = Notification.objects.filter(withdrawn=True).values_list("source_id", flat=True)
    assert set(withdrawn) == {Reminder.objects.get(external_id="0").id}
