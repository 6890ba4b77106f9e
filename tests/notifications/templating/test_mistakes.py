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
        ("{{ name | uper }}", "no filter named “uper”"),
        ("{% if paid %}{{ total|round|mony('EUR') }}{% endif %}", "no filter named “mony”"),
        ("{% filter shout %}Hi{% endfilter %}", "no filter named “shout”"),
        ("{{ '}}' ~ name|uper }}", "no filter named “uper”"),
    ],
)
def test_a_mistake_is_named_by_its_part_its_line_and_its_cause(api, source, cause):
    error = api.post("/templates", {"name": "hello", "html": f"Hello\n{source}"}, expect=400)["error"]
    assert error["message"].startswith("The template's HTML has a mistake in line 2: ")
    assert cause in error["message"]


@pytest.mark.parametrize(
    "source",
    [
        "Home | Help {{ name }} | It's here",
        '{{ names|join(\' | and \') }} {{ "a \\" | b"|upper }}',
        "{# name | old #}{% raw %}{{ name | liquid }}{% endraw %}",
        "{% filter upper %}{{ total|money('EUR') }}{% endfilter %}",
    ],
)
def test_a_bar_that_starts_no_filter_is_no_mistake(api, source):
    assert api.post("/templates", {"name": "hello", "content": source}, expect=201)["content"] == source
