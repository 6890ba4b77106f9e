import pytest


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("{{ name }", "a {{ is not closed with }}."),
        ("{{ first name }}", "A variable's name has no spaces"),
        ("{{ due | date: '%Y' }}", "takes its values in brackets"),
        ("{% if paid }}", "a {% is not closed with %}"),
        ("{% if paid %}Thanks", "needs an {% endif %}"),
        ("{% endfor %}", "has no {% for %} to close"),
        ("{% name %}", "write {{ name }}"),
        ("{{ }}", "missing between {{ and }}"),
        ("{{ 'a }}", "quotation mark"),
    ],
)
def test_a_mistake_is_named_by_its_part_its_line_and_its_cause(api, source, cause):
    error = api.post("/templates", {"name": "hello", "html": f"Hello\n{source}"}, expect=400)["error"]
    assert error["message"].startswith("The template's HTML has a mistake in line 2: ")
    assert cause in error["message"]
