import pytest
from django import forms
from django.http import QueryDict

from accounts.auth.scopes import Role
from accounts.models import User
from core.admin.display import labelled_rows
from core.admin.fields import DurationField
from tests.factories import LeaseFactory, UserFactory


class DurationsField(DurationField):
    multiple = True


class Lengths(forms.Form):
    one = DurationField(required=False)
    many = DurationsField(required=False)


@pytest.mark.parametrize(
    ("posted", "one", "many"),
    [
        (
            "one=2&one_unit=week&many=1&many_unit=day&many=&many_unit=day&many=2&many_unit=hour",
            1_209_600,
            [86400, 7200],
        ),
        ("one=0&one_unit=day", 0, []),
        ("one=&one_unit=day&many=1d, 90 Seconds", None, [86400, 90]),
    ],
)
def test_a_duration_is_a_number_and_a_unit(posted, one, many):
    form = Lengths(QueryDict(posted))
    assert form.is_valid()
    assert form.cleaned_data == {"one": one, "many": many}


@pytest.mark.parametrize("count", ["-1", "1.5", "soon", "9" * 11, "3 months"])
def test_a_duration_that_cannot_be_read_is_refused_and_shown_again(count):
    form = Lengths({"one": count, "one_unit": "day"})
    assert "whole number" in form.errors["one"][0]
    assert f'value="{count}"' in str(form["one"])


def test_a_decimal_comma_does_not_become_two_durations():
    assert "many" in Lengths({"many": "1,5", "many_unit": "day"}).errors


def test_a_stored_duration_keeps_a_unit_that_is_not_offered():
    assert '<option value="second" selected>' in str(Lengths(initial={"one": 90})["one"])
    assert not Lengths(QueryDict("one=90&one_unit=second"), initial={"one": 90}).has_changed()


def test_a_city_stands_for_its_time_zone(console):
    console.post("/admin/accounts/user/add/", {"name": "Kim", "timezone": "new york"})
    assert User.objects.get(name="Kim").timezone == "America/New_York"


def test_people_with_one_name_are_told_apart_in_choosers(console):
    first, _ = (UserFactory(name="Kim Lee", email=f"{each}@example.com") for each in ("kim", "lee"))
    source = {"app_label": "leases", "model_name": "lease", "field_name": "holder", "term": "Kim"}
    offered = {each["text"] for each in console.get("/admin/autocomplete/", source).json()["results"]}
    assert offered == {"Kim Lee (kim@example.com)", "Kim Lee (lee@example.com)"}
    page = console.get(f"/admin/leases/lease/{LeaseFactory(holder=first).id}/change/")
    assert "selected>Kim Lee (kim@example.com)<" in page.text


def test_someone_who_may_only_read_sees_metadata_as_rows(log_in):
    user = UserFactory(metadata={"Desk": {"Floor": 3, "Keys": ["<b>", True]}})
    page = log_in(Role.VIEWER).get(f"/admin/accounts/user/{user.id}/change/").text
    assert "<dt>Floor</dt><dd>3</dd>" in page
    assert "<li>&lt;b&gt;</li><li>Yes</li>" in page
    assert labelled_rows(0) == "0"
