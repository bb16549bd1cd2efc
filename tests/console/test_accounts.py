from concurrent.futures import ThreadPoolExecutor

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from console import first_run
from console.errors import RefusedError

pytestmark = pytest.mark.django_db
ACCOUNT = {"username": "ada", "password1": "a long pass phrase", "password2": "a long pass phrase"}


def test_the_link_creates_the_administrator_and_logs_in(client):
    assert client.post(first_run.setup_path(), ACCOUNT).url == "/"
    assert User.objects.get().is_superuser
    assert client.get("/connections/").status_code == 200


def test_the_link_is_dead_once_a_user_exists(client):
    link = first_run.setup_path()
    User.objects.create_user("first")
    assert first_run.setup_path() is None
    assert client.post(link, ACCOUNT).url == "/login/"
    assert User.objects.count() == 1


def test_the_link_of_another_home_does_not_work(client, settings):
    link = first_run.setup_path()
    settings.SECRET_KEY = "another"
    assert client.post(link, ACCOUNT).status_code == 404
    assert not User.objects.exists()


def test_a_weak_password_is_refused(client):
    response = client.post(first_run.setup_path(), ACCOUNT | {"password1": "password", "password2": "password"})
    assert "too common" in response.text
    assert not User.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_people_who_use_the_link_at_once_get_one_account():
    def create(name):
        try:
            return first_run.create_administrator(name, "a long pass phrase")
        except RefusedError:
            return None
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        assert len([user for user in pool.map(create, "abcd") if user]) == 1
    assert User.objects.count() == 1


def test_the_login_page_says_where_the_link_is_without_showing_it(client):
    page = client.get("/login/").text
    assert "splitdeck serve" in page
    assert first_run.setup_path() not in page
    User.objects.create_user("first")
    assert "splitdeck serve" not in client.get("/login/").text


def test_pages_need_a_login(client):
    assert client.get("/inbox/").url == "/login/?next=/inbox/"


def test_an_expired_login_sends_htmx_to_the_login_page_and_back_to_the_open_page(client):
    headers = {"HX-Request": "true", "HX-Current-URL": "http://testserver/integrations/?q=x"}
    response = client.get("/integrations/editor/filter/", headers=headers)
    assert response["HX-Redirect"] == "/login/?next=/integrations/%3Fq%3Dx"


def test_a_password_can_be_changed(admin_client):
    new = "another pass phrase"
    admin_client.post("/password/", {"old_password": "password", "new_password1": new, "new_password2": new})
    assert User.objects.get().check_password(new)


def test_an_unknown_address_and_a_stale_form_get_the_consoles_own_pages(admin_client):
    assert "Page not found" in admin_client.get("/nowhere/").text
    assert "This form has expired" in Client(enforce_csrf_checks=True).post("/login/").text
