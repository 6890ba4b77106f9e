from django.db import connection

from tests.support.api import Api, fields_in


def test_a_user_is_created_and_read_back(api):
    body = {"name": "Ada", "email": "Ada@example.com", "phone": "+44 20 7946 0018", "timezone": "europe/london"}
    created = api.post("/users", body, expect=201)
    assert (created["phone"], created["timezone"]) == ("+442079460018", "Europe/London")
    assert api.get(f"/users/{created['id']}", expect=200) == created


def test_addresses_are_not_stored_in_the_clear(owner):
    with connection.cursor() as cursor:
        cursor.execute("SELECT * FROM accounts_user")
        assert "owner@example.com" not in repr(cursor.fetchall())


def test_bulk_gives_each_item_its_own_result(api):
    items = [{"external_id": f"u{n}"} for n in range(20)] + [{"email": "nonsense"}, {"external_id": "u1"}]
    results = api.post("/users/bulk", {"items": items}, expect=200)["results"]
    assert [result["status"] for result in results] == [201] * 20 + [400, 200]
    assert api.get("/users/external/u7", expect=200)["id"] == results[7]["id"]


def test_a_minted_token_reaches_its_own_user_only(api, owner, outsider):
    own = Api(api.post(f"/users/{owner.id}/token", expect=200)["access"])
    assert own.get("/users/me", expect=200)["name"] == "Owner"
    own.get(f"/users/{outsider.id}", expect=404)
    assert fields_in(own.patch("/users/me", {"email": "other@example.com"}, expect=403)) == ["email"]
