import pytest


@pytest.mark.parametrize(
    ("route", "body"),
    [("users", {"email": "ada@example.com", "slack": "https://hooks.example.com/secret"}), ("resources", {})],
)
def test_an_object_can_be_read_changed_and_put_back(api, route, body):
    read = api.post(f"/{route}", {"name": "Old", **body}, expect=201)
    changed = api.put(f"/{route}/{read['id']}", read | {"name": "New"}, expect=200)
    assert changed == read | {"name": "New", "updated_at": changed["updated_at"]}
