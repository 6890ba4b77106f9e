"""Every page of every model in the admin, asked for by those who may not use it."""

import re

import pytest
from django.contrib import admin
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from tests.factories import UserFactory


@pytest.fixture
def pages(world):
    found = []
    for model, page in admin.site._registry.items():
        key = str(model._default_manager.values_list("pk", flat=True).first() or world["users"])
        root = f"/admin/{model._meta.app_label}/{model._meta.model_name}/"
        found += [root + re.sub("<.*?>", key, str(url.pattern)) for url in page.urls]
    assert len(found) > 100
    return found


def logged_in_as(role):
    client = Client()
    client.force_login(UserFactory(role=role, username="someone"), "django.contrib.auth.backends.ModelBackend")
    return client


def test_strangers_and_users_without_a_role_are_sent_to_the_login_page(pages):
    for client in (Client(), logged_in_as("")):
        assert [page for page in pages if not client.get(page).get("Location", "").startswith("/admin/login/")] == []


def test_a_viewers_posts_write_nothing(pages):
    viewer = logged_in_as("viewer")
    with CaptureQueriesContext(connection) as queries:
        for page in pages:
            viewer.post(page, {"confirmed": "1", "post": "yes"})
    assert [query["sql"] for query in queries if query["sql"].startswith(("INSERT", "UPDATE", "DELETE", "WITH"))] == []
