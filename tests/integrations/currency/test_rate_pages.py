import pytest

from console import definitions_file
from console.models import Definition
from integrations.models import ExchangeRate

TABLE = b"""
periods: [{name: Apr-25, start: 2025-04-01, end: 2025-04-30, year: FY25}]
rate_tables:
  - name: Actual
    rates:
      - {period: Apr-25, from: SEK, to: EUR, average: 0.0850}
      - {period: Gone, from: NOK, to: EUR, ending: 100}
"""
NEW = {"period": "Apr-25", "source": "dkk", "target": "eur", "average": "0.134"}


@pytest.fixture
def url(db):
    definitions_file.apply(TABLE)
    return Definition.objects.get(name="Actual").get_absolute_url()


def test_rates_are_filtered_and_a_lost_period_is_marked(admin_client, url):
    kronor = admin_client.get(f"{url}?currency=SEK&sort=period").text
    assert ">0.085<" in kronor and ">100<" not in kronor and "no such period" not in kronor
    assert "no such period" in admin_client.get(f"{url}?period=Gone").text


def test_a_rate_is_added_edited_and_deleted(admin_client, url):
    admin_client.post(f"{url}rates/add/", NEW)
    rate = ExchangeRate.objects.get(source="DKK", target="EUR")
    admin_client.post(f"{url}rates/{rate.pk}/edit/", NEW | {"ending": "0.135"})
    assert 'value="0.135"' in admin_client.get(f"{url}rates/{rate.pk}/edit/").text
    admin_client.post(f"{url}rates/{rate.pk}/delete/")
    assert not ExchangeRate.objects.filter(source="DKK")


@pytest.mark.parametrize(
    ("fields", "reason"),
    [
        ({"source": "SEK"}, "already has the rates"),
        ({"average": ""}, "neither an average nor an ending rate"),
        ({"average": "-1"}, "above zero"),
        ({"average": "1e-19"}, "18 decimals"),
        ({"source": "EUR"}, "rate to itself is 1"),
    ],
)
def test_a_wrong_rate_is_refused(admin_client, url, fields, reason):
    assert reason in admin_client.post(f"{url}rates/add/", NEW | fields).text
    assert ExchangeRate.objects.count() == 2
