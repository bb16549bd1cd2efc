import pytest
from django.urls import reverse

from connections.spec import CONNECTION, Connection, database, ensure_warehouse
from console import definitions
from console.models import Definition
from integrations.spec import INTEGRATION
from tests.support.forms import fields_of

pytestmark = pytest.mark.django_db
MARKUP = '<img src=x> & "co"'


@pytest.fixture
def entered(erp):
    return {"name": "erp", **erp.database.address, "password": erp.database.password.text}


@pytest.fixture
def saved(erp):
    return definitions.save(CONNECTION, Connection(name="erp", url=f"{erp.url}?connect_timeout=7"))


def edit(client, definition, path="", **changes):
    url = reverse("connections:edit", args=[definition.pk])
    return client.post(url + path, fields_of(client.get(url)) | changes)


def use(connection):
    place = {"connection": connection.name, "table": "t"}
    data = {"name": "GL", "source": place, "target": place, "export_mode": "append"}
    return definitions.save(INTEGRATION, definitions.parse(INTEGRATION, data))


def test_a_password_with_any_characters_is_stored_encrypted_and_never_shown(admin_client, entered):
    password = " p@ss/${HOME}%41?é# "
    page = admin_client.post("/connections/add/", entered | {"password": password}, follow=True)
    assert database("erp").password.text == password
    stored = Definition.objects.get()
    shown = page.text + admin_client.get(f"/connections/{stored.pk}/edit/").text
    assert "p@ss" not in shown + str(stored.body)
    assert stored.body["sealed_password"] not in shown


def test_a_refused_form_marks_the_field_and_does_not_echo_the_password(admin_client, entered, saved):
    response = admin_client.post("/connections/add/", entered)
    assert response.context["form"].errors == {"name": ['Another connection is already named "erp".']}
    assert entered["password"] not in response.text


def test_a_blank_password_and_options_from_yaml_are_kept(admin_client, saved, erp):
    edit(admin_client, saved, name="ledger", sslmode="disable")
    assert database("ledger").password.text == erp.database.password.text
    assert database("ledger").address == erp.database.address | {"connect_timeout": "7", "sslmode": "disable"}


def test_the_stored_password_does_not_follow_to_another_user(admin_client, saved):
    assert "Enter the password again" in edit(admin_client, saved, "test/", user="other").text
    assert list(edit(admin_client, saved, user="other").context["form"].errors) == ["password"]
    edit(admin_client, saved, user="other", without_password="on")
    assert database("erp").password.text == ""


def test_a_host_with_a_port_in_it_is_refused(admin_client, entered):
    response = admin_client.post("/connections/add/", entered | {"host": "127.0.0.1:5432"})
    assert list(response.context["form"].errors) == ["host"]


def test_a_test_before_saving_shows_the_version_or_the_cause(admin_client, entered):
    def tested(**changes):
        return admin_client.post("/connections/add/test/", entered | {"name": ""} | changes).text

    assert "Connected to PostgreSQL 18" in tested()
    assert "password authentication failed" in tested(password="mistyped")
    assert "Database: This field is required" in tested(dbname="")
    assert not Definition.objects.exists()


def test_a_test_while_editing_uses_the_stored_password(admin_client, saved):
    assert "Connected to PostgreSQL" in edit(admin_client, saved, "test/").text


def test_the_warehouse_can_be_tested_but_not_changed(admin_client):
    ensure_warehouse()
    url = Definition.objects.get().get_absolute_url()
    assert "Built in" in admin_client.get("/connections/").text
    assert "Connected to PostgreSQL" in admin_client.post(f"{url}test/").text
    assert [admin_client.post(f"{url}{action}/").status_code for action in ("edit", "delete")] == [403, 403]


def test_a_connection_in_use_says_what_uses_it_and_stays(admin_client, saved):
    integration, url = use(saved), reverse("connections:delete", args=[saved.pk])
    assert integration.get_absolute_url() in admin_client.get(url).text
    assert "is used by integration" in admin_client.post(url, follow=True).text
    integration.delete()
    assert "The database itself is not touched" in admin_client.get(url).text
    admin_client.post(url)
    assert not Definition.objects.exists()


def test_names_with_markup_stay_text(admin_client, entered):
    pages = [admin_client.post("/connections/add/", entered | {"name": MARKUP, "description": MARKUP}, follow=True)]
    url = Definition.objects.get().get_absolute_url()
    pages += [admin_client.get(path) for path in ("/connections/", f"{url}edit/", f"{url}delete/")]
    for page in [*pages, admin_client.post(f"{url}test/")]:
        assert "&lt;img src=x&gt; &amp; &quot;co&quot;" in page.text
        assert "<img src=x" not in page.text


def test_the_list_pages_and_searches_in_a_fixed_number_of_queries(admin_client, erp, django_assert_num_queries):
    body = {"url": erp.url}
    Definition.objects.bulk_create(Definition(kind="connection", name=f"c{n:03}", body=body) for n in range(120))
    with django_assert_num_queries(4):
        page = admin_client.get("/connections/?page=3").text
    assert "101–120 of 120" in page  # noqa: RUF001
    assert "c119" in page
    assert "c099" not in page
    assert admin_client.get("/connections/?q=C11").context["table"].paginator.count == 10
    assert "Nothing matches" in admin_client.get("/connections/?q=zzz").text
