import re
import subprocess
import sys
from http.client import HTTPConnection
from urllib.parse import urlencode, urlsplit

import pytest
from django.utils import timezone

from config.public import PublicAddress, behind_proxy
from console.errors import RefusedError
from runs.notifications.delivery import deliver_to
from tests.support.consoles import MANAGE
from tests.support.receivers import receiving_mail

PUBLIC = "https://deck.example.com"
BEHIND_TLS = {"SPLITDECK_PUBLIC_URL": "https://Deck.example.com:443/", "SPLITDECK_TRUSTED_PROXIES": "127.0.0.1"}


def test_the_deployment_check_is_clean_behind_tls(monkeypatch):
    monkeypatch.delenv("DJANGO_ALLOW_ASYNC_UNSAFE")
    for name, value in BEHIND_TLS.items():
        monkeypatch.setenv(name, value)
    done = subprocess.run([sys.executable, MANAGE, "check", "--deploy"], capture_output=True, text=True)
    assert done.stdout == "System check identified no issues (0 silenced).\n", done.stderr


@pytest.mark.long
def test_a_console_serves_through_its_proxy_and_throttles_each_client_by_itself(new_console):
    console, cookies = new_console(workers=1, environment=BEHIND_TLS), {}

    def ask(path, form=None, **headers):
        """As a proxy that has ended TLS would."""
        usual = {"Host": "deck.example.com", "Origin": PUBLIC, "X-Forwarded-Proto": "https"}
        usual |= {"Cookie": "; ".join(cookies.values()), "Content-Type": "application/x-www-form-urlencoded"}
        sent = usual | {name.replace("_", "-"): value for name, value in headers.items()}
        connection = HTTPConnection(urlsplit(console.url).netloc)
        connection.request("POST" if form else "GET", path, form and urlencode(form), sent)
        response = connection.getresponse()
        response.text = response.read().decode()
        connection.close()
        for cookie in response.headers.get_all("Set-Cookie", ()):
            assert "; Secure" in cookie
            cookies[cookie.partition("=")[0]] = cookie.partition(";")[0]
        return response

    def submit(path, form, **headers):
        token = re.search(r'csrfmiddlewaretoken" value="(\w+)', ask(path).text)[1]
        return ask(path, form | {"csrfmiddlewaretoken": token}, **headers)

    password = "a long password"
    account = {"username": "ada", "password1": password, "password2": password}
    setup = urlsplit(console.setup_link).path
    assert submit(setup, account, Origin="https://other.example.com").status == 403
    assert submit(setup, account).status == 302
    assert (page := ask("/runs/")).status == 200
    assert page.headers["Strict-Transport-Security"].startswith("max-age=31536000")
    assert ask("/runs/", X_Forwarded_Proto="http").headers["Location"] == f"{PUBLIC}/runs/"
    assert ask("/runs/", Host="other.example.com").status == 400
    cookies.clear()
    for attempt in range(5):
        submit("/login/", {"username": "ada", "password": "no"}, X_Forwarded_For=f"192.0.2.{attempt}, 203.0.113.7")
    login = {"username": "ada", "password": password}
    assert "Too many failed logins" in submit("/login/", login, X_Forwarded_For="203.0.113.7").text
    assert submit("/login/", login, X_Forwarded_For="203.0.113.8").status == 302


@pytest.mark.parametrize(
    ("proxies", "peer", "forwarded", "client", "is_secure"),
    [
        ("", "127.0.0.1", "203.0.113.7", "127.0.0.1", False),
        ("10.0.0.0/8", "192.0.2.1", "203.0.113.7", "192.0.2.1", False),
        ("10.0.0.0/8", "10.0.0.1", "192.0.2.1, 203.0.113.7, 10.0.0.2", "203.0.113.7", True),
        ("10.0.0.0/8", "::ffff:10.0.0.1", "203.0.113.7:5000", "203.0.113.7", True),
        ("10.0.0.1, ::1", "::1", "[2001:db8::1]:5000", "2001:db8::1", True),
        ("10.0.0.0/8", "10.0.0.1", "192.0.2.1, unknown", "10.0.0.1", True),
    ],
)
def test_only_a_declared_proxy_is_believed(rf, settings, proxies, peer, forwarded, client, is_secure):
    settings.TRUSTED_PROXIES = PublicAddress.read({"SPLITDECK_TRUSTED_PROXIES": proxies}).proxies
    request = rf.get("/", REMOTE_ADDR=peer, headers={"X-Forwarded-For": forwarded, "X-Forwarded-Proto": "https"})
    assert behind_proxy(lambda seen: (seen.META["REMOTE_ADDR"], seen.is_secure()))(request) == (client, is_secure)


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("SPLITDECK_PUBLIC_URL", "deck.example.com", "must look like https://"),
        ("SPLITDECK_PUBLIC_URL", "https://example.com/deck", "without a path"),
        ("SPLITDECK_PUBLIC_URL", "https://*", "must look like https://"),
        ("SPLITDECK_TRUSTED_PROXIES", "", "needs a proxy"),
        ("SPLITDECK_TRUSTED_PROXIES", "nginx", "must look like 127.0.0.1"),
    ],
)
def test_a_bad_setting_is_refused(name, value, cause):
    with pytest.raises(RefusedError, match=cause):
        PublicAddress.read(BEHIND_TLS | {name: value})


def test_mails_link_to_the_public_address(deck, settings):
    settings.PUBLIC_URL = PUBLIC
    deck.define("missing", "t", "append")
    with receiving_mail() as mailbox:
        deck.apply(mail_servers=[mailbox.definition])
        run = deck.run(SEND_MAIL="Always", SEND_TO="ops@example.com")
        deliver_to(None, timezone.now)
    assert f"{PUBLIC}/runs/{run.pk}/" in mailbox.mails[0].get_content()
