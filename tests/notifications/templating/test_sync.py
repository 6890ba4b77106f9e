import pytest
from django.core.management import CommandError

from core.models import AuditEntry
from tests.support.commands import output_of, summary_of

INVOICE = {"subject": "{{ number }}: due", "content": "Grüße,\r\nplease pay.", "html": "<p>Pay {{ number }}</p>"}


@pytest.fixture
def folder(api, tmp_path):
    api.put("/templates/name/invoice", INVOICE, expect=201)
    api.put("/templates/name/invoice", {"locale": "de", "channel": "sms", "content": "Bitte"}, expect=201)
    api.put("/categories/billing", {"name": "Billing", "required": True}, expect=201)
    output_of("pull_templates", tmp_path, "--yes")
    return tmp_path


def names(api):
    return {each["name"] for each in api.get("/templates", page_size=100, expect=200)["results"]}


def test_putting_by_name_creates_and_then_replaces_one_version(api):
    first = api.put("/templates/name/hello", {"subject": "Hi", "content": "One"}, expect=201)
    german = api.put("/templates/name/hello", {"locale": "de", "content": "Eins"}, expect=201)
    again = api.put("/templates/name/hello", {"content": "Two"}, expect=200)
    assert (again["id"], again["subject"]) == (first["id"], "")
    assert api.put("/templates/name/hello", german, expect=200) == german
    api.put("/templates/name/hello", {"name": "other", "content": "X"}, expect=400)
    api.put(f"/templates/name/{'x' * 101}", {"content": "X"}, expect=400)


def test_putting_a_category_returns_what_is_left_out_to_its_default(api):
    made = api.put("/categories/Billing", {"name": "Billing", "required": True}, expect=201)
    assert api.put("/categories/billing", made, expect=200) == made
    assert api.put("/categories/billing", {"name": "Bills"}, expect=200)["required"] is False
    api.put("/categories/billing", {"key": "other", "name": "X"}, expect=400)


def test_pulled_files_are_readable_and_neither_way_then_finds_a_difference(folder):
    assert sorted(path.name for path in (folder / "templates").iterdir()) == [
        "invoice.html",
        "invoice.sms.de.yaml",
        "invoice.yaml",
    ]
    text = "name: invoice\nsubject: '{{ number }}: due'\ncontent: |-\n  Grüße,\n  please pay.\n"
    assert (folder / "templates/invoice.yaml").read_text() == text
    (folder / "templates/invoice.yaml").write_text(f"# Saved on Windows.\n{text}", "utf-8-sig", newline="\r\n")
    for command in ("pull_templates", "push_templates"):
        assert output_of(command, folder) == "No change.\n"


def test_a_push_shows_the_difference_and_changes_nothing_until_it_is_agreed(api, folder, monkeypatch):
    (folder / "templates/invoice.html").write_text("<p>New</p>")
    (folder / "categories/billing.yaml").write_text("key: billing\nname: Billing\n")
    entries = AuditEntry.objects.count()
    assert "-<p>Pay {{ number }}</p>\n+<p>New</p>" in output_of("push_templates", folder, "--dry-run")
    with pytest.raises(CommandError, match="Add --yes"):
        output_of("push_templates", folder)
    assert AuditEntry.objects.count() == entries
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda question: "y")
    output_of("push_templates", folder)
    assert api.get("/templates/name/invoice", expect=200)["html"] == "<p>New</p>"
    assert api.get("/categories/billing", expect=200)["required"] is False


def test_an_edit_made_while_the_question_waits_is_not_overwritten(api, folder, monkeypatch):
    (folder / "templates/invoice.html").write_text("<p>New</p>")
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda _: api.put("/templates/name/invoice", {"content": "Theirs"}) and "y")
    with pytest.raises(CommandError, match="has changed since"):
        output_of("push_templates", folder)
    assert api.get("/templates/name/invoice", expect=200)["content"] == "Theirs"


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("z.yaml", b"name: z\ncontent: '{% if'", "z.yaml: .*line 1"),
        ("z.yaml", b"name: z\nsubject: {{ x }} due", "z.yaml, line 2: .*quotes"),
        ("z.yaml", b"name: z\nbody: X", "z.yaml: body: Unknown field"),
        ("z.yaml", b"name: invoice\ncontent: X", "have the same name"),
        ("z.yaml", "name: z\ncontent: ü".encode("cp1252"), "not in UTF-8"),
        ("z.yaml", b"", "Expected fields"),
        ("z.html", b"<p>X</p>", "has no z.yaml"),
    ],
)
def test_one_bad_file_stops_the_whole_push(api, folder, name, text, cause):
    (folder / "categories/new.yaml").write_text("key: new\nname: New")
    (folder / "templates" / name).write_bytes(text)
    with pytest.raises(CommandError, match=cause):
        output_of("push_templates", folder, "--yes")
    api.get("/categories/new", expect=404)


def test_nothing_is_deleted_unasked_on_either_side(api, folder):
    api.put("/templates/name/stored", {"content": "X"}, expect=201)
    assert summary_of("push_templates", folder, "--yes")["kept"] == ["templates/stored.yaml"]
    before = names(api)
    output_of("push_templates", folder, "--yes", "--delete")
    assert before - names(api) == {"stored"}
    (draft := folder / "templates/draft.yaml").write_text("name: draft\ncontent: X")
    assert summary_of("pull_templates", folder, "--yes")["kept"] == ["templates/draft.yaml"]
    output_of("pull_templates", folder, "--yes", "--delete")
    assert not draft.exists()


def test_awkward_names_get_safe_files_and_survive_the_round_trip(api, tmp_path):
    for name in ("..", "CON", "Hello", "hello", "請" * 100):
        api.post("/templates", {"name": name, "content": "no"}, expect=201)
    output_of("pull_templates", tmp_path, "--yes")
    stems = {path.stem for path in (tmp_path / "templates").iterdir()}
    assert stems == {"_..", "_con", "hello", "hello-2", "請" * 66}
    output_of("pull_templates", tmp_path, "--yes", "--built-in")
    assert output_of("push_templates", tmp_path, "--delete") == "No change.\n"


def test_a_link_and_a_wrong_folder_are_refused(folder):
    with pytest.raises(CommandError, match="has no `templates`"):
        output_of("push_templates", folder / "templates", "--yes", "--delete")
    (folder / "templates/invoice.sms.de.html").symlink_to(folder / "categories/billing.yaml")
    with pytest.raises(CommandError, match="symbolic link"):
        output_of("pull_templates", folder, "--yes")


@pytest.mark.parametrize("query", [{"locale": "de"}, {"channel": "sms"}])
def test_a_version_named_in_the_address_does_not_replace_the_general_one(api, query):
    api.put("/templates/name/hello", {"content": "One"}, expect=201)
    refused = api.put("/templates/name/hello", {"content": "Eins"}, expect=400, **query)
    assert "in the body" in refused["error"]["message"]
    assert api.get("/templates/name/hello", expect=200)["content"] == "One"
