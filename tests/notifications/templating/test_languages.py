"""Each reader gets the nearest language, in templates, in Duebell's own wording and on hosted pages."""

import re
import subprocess
import sys

import pytest
from django.core.management import call_command
from django.urls import reverse
from django.utils import translation

from accounts.preferences.links import preferences_link
from core.language.tags import SHIPPED
from notifications.models import MessageTemplate, Notification
from notifications.templating import editing
from notifications.templating.built_in import built_in_templates


@pytest.fixture
def reader(api):
    def make(locale, **more):
        body = {"email": f"reader.{locale}@example.com".lower().replace(".@", "@"), "locale": locale, **more}
        return api.post("/users", body, expect=201)["id"]

    return make


@pytest.fixture
def words(api):
    def fill(user_id, channel="in_app", expect=201, **variables):
        body = {"user_id": user_id, "channel": channel, "template_name": "t", "template_variables": variables}
        answer = api.post("/notifications", body, expect=expect)
        return answer["content"] if expect == 201 else str(answer)

    return fill


@pytest.fixture
def remind(api, clock, sweep, mailbox):
    def fire(user_id, title="Zahnarzt", **more):
        body = {"user_id": user_id, "title": title, "trigger_time": "2027-01-04T13:00:00Z", "channels": ["email"]}
        api.post("/reminders", body | more, expect=201)
        clock.advance(hours=1)
        sweep()
        return mailbox.messages[-1]

    return fire


def path_of(purpose, text):
    return re.search(rf"http://[^/]+(/\S*{purpose}/\S+)", text)[1]


def test_a_version_falls_back_from_region_to_language_to_the_organisations(api, reader, words):
    for locale in ("", "pt", "pt-br", "de"):
        api.post("/templates", {"name": "t", "locale": locale, "content": locale or "any"}, expect=201)
    api.post("/templates", {"name": "t", "locale": "pt_BR", "content": "again"}, expect=409)
    people = [reader(locale) for locale in ("pt-BR", "pt-PT", "it", "")]
    assert [words(each) for each in people] == ["pt-br", "pt", "any", "any"]
    api.patch("/organisation", {"locale": "de-AT"}, expect=200)
    assert [words(each) for each in people] == ["pt-br", "pt", "de", "de"]
    assert api.get("/templates/name/t?locale=pt-AO", expect=200)["locale"] == "pt"


def test_a_template_in_one_language_only_still_reaches_everyone(api, reader, words):
    api.post("/templates", {"name": "t", "locale": "fr", "content": "Bonjour"}, expect=201)
    assert words(reader("ja")) == "Bonjour"


@pytest.mark.parametrize(
    ("locale", "source", "value", "expected"),
    [
        ("de", "v|datetime", "2027-01-08T23:30:00Z", "9. Januar 2027, 08:30"),
        ("en-US", "v|date", "2027-01-08", "January 8, 2027"),
        ("", "v|time", "2027-01-08T16:00:00+01:00", "00:00"),
        ("de", "v|money('EUR')", "1234.5", "1.234,50 €"),
        ("en", "v|money('IQD')", "1.25", "IQD1.250"),
        ("pt-BR", "v|number", 1234.5, "1.234,5"),
        ("fr", "v|duration", 5400, "1 heure et 30 minutes"),
        ("es", "v|duration", 5400, "1 hora y 30 minutos"),
        ("de", "v|duration", 91_800, "1 Tag, 1 Stunde und 30 Minuten"),
        ("de", "v|duration", 91_801, "1 Tag, 1 Stunde, 30 Minuten und 1 Sekunde"),
        ("ar", "v|duration", 5400, "ساعة و30 دقيقة"),
        ("ru", "v|plural(one='# день', few='# дня', other='# дней')", 22, "22 дня"),
        ("ja", "v|plural('# item', '# items')", 1, "1 item"),
        ("en", "v|plural('# item', '# items')", 1000, "1,000 items"),
        ("de", "v|date ~ '-'", None, "-"),
    ],
)
def test_filters_follow_the_readers_locale_and_zone(api, reader, words, locale, source, value, expected):
    api.post("/templates", {"name": "t", "content": f"{{{{ {source} }}}}"}, expect=201)
    assert " ".join(words(reader(locale, timezone="Asia/Tokyo"), v=value).split()) == expected


@pytest.mark.parametrize(
    ("source", "value"),
    [("date", "soon"), ("date", [1]), ("date('iso')", "2027-01-08"), ("money", 1), ("number", "1e999"), ("plural", 2)],
)
def test_a_filter_that_cannot_be_used_is_named(api, reader, words, source, value):
    api.post("/templates", {"name": "t", "content": f"{{{{ v|{source} }}}}"}, expect=201)
    assert f"the filter `{source.partition('(')[0]}`" in words(reader("de"), expect=400, v=value)


@pytest.mark.parametrize("language", sorted(SHIPPED.keys() - {"en"}))
def test_every_built_in_template_works_in_every_language(db, language):
    for template in MessageTemplate.objects.filter(name__in=built_in_templates()):
        shown = editing.preview(template, {"missed": 2}, language)
        assert shown != editing.preview(template, {"missed": 2}), template.name
        assert not re.search("January|2031 at|days", shown["text"].replace("30 days", "")), template.name


def test_a_reminder_and_its_pages_are_in_its_readers_language(reader, remind, client):
    mail = remind(reader("de-AT", timezone="Europe/Vienna"))
    assert "Wann: Montag, 4. Jänner 2027" in mail.text
    assert "Abbestellen oder" in mail.html
    assert "Erledigt:" in mail.text
    assert "10 Minuten" in client.get(path_of("snooze", mail.text)).text
    assert "„Erinnerungen“" in client.get(path_of("unsubscribe", mail.text)).text
    assert translation.get_language() == "en-us"


def test_members_of_a_group_each_get_their_own_language(api, owner, reader, remind, mailbox):
    api.put("/groups/team", {"name": "Team"})
    api.post("/groups/team/members", {"add": [reader("fr"), reader("ja")]}, expect=200)
    remind(str(owner.id), recipient_groups=["team"])
    texts = "".join(mail.text for mail in mailbox.messages)
    assert all(day in texts for day in ("Monday 4 January 2027", "lundi 4 janvier 2027", "2027年1月4日"))


def test_a_lease_notice_counts_down_in_its_readers_language(api, reader, clock, sweep, mailbox):
    resource = api.post("/resources", {"name": "Van 2"}, expect=201)
    body = {"resource_id": resource["id"], "holder_id": reader("es"), "ends_at": "2027-01-14T12:00:00Z"}
    api.post("/leases", body | {"starts_at": "2026-01-14T12:00:00Z"}, expect=201)
    clock.advance(days=4)
    api.post("/sending/pause", {}, expect=200)
    sweep()
    clock.advance(days=1)
    api.post("/sending/resume", {}, expect=200)
    sweep()
    assert mailbox.messages[-1].subject == "Su alquiler de Van 2 vence en 5 días"
    assert "14 de enero de 2027" in mailbox.messages[-1].text


def test_an_edited_built_in_goes_to_everyone_until_their_language_has_a_version(api, reader, remind, console):
    template = api.get("/templates/name/reminder", expect=200)
    page = f"/admin/notifications/messagetemplate/{template['id']}/change/"
    api.patch(f"/templates/{template['id']}", {"description": "Ours"}, expect=200)
    assert "Duebell&#x27;s translation" in console.get(page).text
    api.patch(f"/templates/{template['id']}", {"content": "Ring us to cancel."}, expect=200)
    assert "Ring us to cancel." in remind(reader("de")).text
    assert "translations are not used" in console.get(page).text
    assert "Wann:" in console.get(f"/admin/notifications/messagetemplate/add/?from={template['id']}&locale=de").text


def test_a_language_that_duebell_lacks_can_be_added_as_a_version(api, reader, remind):
    api.post("/templates", {"name": "reminder", "locale": "it", "content": "Quando: {{ time }}"}, expect=201)
    assert "Quando: lunedì 4 gennaio 2027" in remind(reader("it")).text


def test_right_to_left_content_is_laid_out_so_for_an_english_reader(reader, remind, client):
    mail = remind(reader(""), title="موعد طبيب الأسنان")
    assert re.search(r'<h1[^>]* dir="rtl"', mail.html)
    assert re.search(r'dir="ltr"[^>]*>When', mail.html)
    assert "locale" not in Notification.objects.get().content
    assert '<p dir="rtl">موعد' in client.post(path_of("done", mail.text)).text


def test_people_choose_their_language_on_the_preferences_page(api, owner, client):
    url = preferences_link(owner.id).url
    form = client.get(url).context["form"]
    data = {field.name: field.value() for field in form if field.value() not in (False, None)}
    assert '<html lang="ar" dir="rtl">' in client.post(url, data | {"locale": "ar"}, follow=True).text
    assert api.get(f"/users/{owner.id}", expect=200)["locale"] == "ar"


def test_a_broken_link_answers_in_the_browsers_language_and_the_admin_in_english(console):
    wanted = {"Accept-Language": "it,fr-CH;q=0.9,en;q=0.5"}
    assert "Ce lien ne fonctionne pas" in console.get("/unsubscribe/cut-short", headers=wanted, follow=True).text
    assert "Cette page n" in console.get("/nowhere/", headers=wanted).text
    assert '<html lang="en' in console.get("/admin/", headers=wanted).text


def test_an_import_reads_a_language_by_name_and_an_export_gives_its_tag(api, console, tmp_path):
    (file := tmp_path / "people.csv").write_text("Email,Language\nada@example.com,German\n")
    call_command("import_users", str(file))
    (user,) = api.get("/users?email=ada@example.com", expect=200)["results"]
    assert user["locale"] == "de"
    exported = console.get(reverse("admin:export", args=["users"]))
    assert b",de" in exported.getvalue()


@pytest.mark.slow
def test_english_does_not_load_babel():
    script = (
        "import sys, django; django.setup(); import leases.scheduling.notices, reminders.scheduling.messages;"
        "assert 'babel.dates' not in sys.modules and 'babel.numbers' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
