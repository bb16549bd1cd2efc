import io
from argparse import Namespace
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.test import Client

from config.commands import password
from console.access.accounts import save_user
from console.errors import RefusedError
from console.models import UserGroup

PASSWORD = "a long way round"


def logs_in(name):
    return Client().post("/login/", {"username": name, "password": PASSWORD}).status_code == 302


def test_the_last_active_administrator_stays_one(person):
    only, former = person("administrator"), person("administrator", name="former")
    assert only.browser.post(f"/users/{former.user.pk}/", {"role": "administrator"}).status_code == 302
    for change in {"role": "operator", "is_active": "on"}, {"role": "administrator"}:
        assert "last active administrator" in only.browser.post(f"/users/{only.user.pk}/", change).text
    assert User.objects.get(is_superuser=True, is_active=True) == only.user


def test_two_administrators_cannot_demote_each_other_at_once(person):
    users, barrier = [person("administrator", name=name).user for name in "ab"], Barrier(2)

    def demote(user):
        user.is_superuser = False
        barrier.wait()
        try:
            save_user(user)
        except RefusedError:
            return "refused"
        finally:
            connection.close()

    with ThreadPoolExecutor() as threads:
        assert list(threads.map(demote, users)).count("refused") == 1


def test_deactivating_ends_sessions_and_tokens_and_a_new_password_ends_sessions(person):
    browser, left, forgetful = person("administrator").browser, person("operator"), person("viewer")
    browser.post(f"/users/{left.user.pk}/", {"role": "operator"})
    assert (left.browser.get("/").status_code, left.script.get("/api/v1/runs").status_code) == (302, 401)

    url = f"/users/{forgetful.user.pk}/password/"
    assert "too short" in browser.post(url, {"new_password1": "abc", "new_password2": "abc"}).text
    browser.post(url, {"new_password1": PASSWORD, "new_password2": PASSWORD})
    assert logs_in("viewer")
    assert (forgetful.browser.get("/").status_code, forgetful.script.get("/api/v1/runs").status_code) == (302, 200)
    browser.post(f"/tokens/{forgetful.user.tokens.get().pk}/revoke/")
    assert forgetful.script.get("/api/v1/runs").status_code == 401


def test_a_stale_page_does_not_give_back_what_was_taken_away(person):
    browser, member = person("administrator").browser, person("viewer").user
    group = member.user_groups.get()
    url = f"/users/groups/{group.pk}/"
    stale = {"name": group.name, "members": [member.pk], "seen": browser.get(url).context["form"].seen}
    group.members.clear()
    assert "changed after you opened it" in browser.post(url, stale).text
    assert not group.members.exists()
    assert "already a group" in browser.post("/users/groups/add/", {"name": "VIEWER"}).text
    browser.post(f"{url}delete/")
    assert not UserGroup.objects.filter(pk=group.pk).exists()


def test_the_command_lets_in_an_administrator_who_has_guessed_too_often(person, monkeypatch):
    person("administrator")
    assert not any(logs_in("administrator") for _ in range(5))
    with pytest.raises(RefusedError, match="Administrators: administrator"):
        password.run(Namespace(user="admin"))
    monkeypatch.setattr("sys.stdin", io.StringIO(f"short\n{PASSWORD}\n"))
    with pytest.raises(RefusedError, match="too short"):
        password.run(Namespace(user="administrator"))
    password.run(Namespace(user="administrator"))
    assert logs_in("administrator")
