from msgspec import structs

from console import definitions
from console.models import Definition, UserGroup
from integrations.spec import INTEGRATION

MARKUP = '<img src=x>"'


def test_the_list_filters_in_a_fixed_number_of_queries(admin_client, define, django_assert_num_queries):
    def listed(query):
        return [row.record.name for row in admin_client.get(f"/integrations/?{query}").context["table"].rows]

    define(name="From file", source={"files": "jan.csv"})
    for number in range(3):
        define(name=f"Table {number}", target={"connection": "dw", "table": "t", "key": ["a"]}, export_mode="merge")
    with django_assert_num_queries(6):
        admin_client.get("/integrations/")
    assert listed("q=JAN.") == listed("mode=append") == ["From file"]
    assert listed("connection=erp&sort=-name") == ["Table 2", "Table 1", "Table 0"]
    assert listed("sort=-source")[0] == "From file"


def test_names_with_markup_stay_text_on_every_page(admin_client, define, erp, dw):
    for database in (erp, dw):
        database.sql('create table "<img src=x>""" as select \'<img src=x>"\' as "<img src=x>"""')
    definition = define(
        name=MARKUP,
        description=MARKUP,
        source={"connection": "erp", "table": MARKUP, "filters": [{"column": MARKUP, "value": MARKUP}]},
        columns=[{"name": MARKUP}],
        target={"connection": "dw", "table": MARKUP, "key": [MARKUP]},
    )
    url = definition.get_absolute_url()
    for path in ("/integrations/", url, *(f"{url}{page}/" for page in ("edit", "copy", "delete", "rows"))):
        page = admin_client.get(path, {"column": MARKUP, "value": MARKUP}).text
        assert "&lt;img src=x&gt;&quot;" in page
        assert "<img src=x" not in page
        assert "&amp;lt;" not in page


def test_deleting_says_that_the_rows_stay(admin_client, define):
    url = f"{define().get_absolute_url()}delete/"
    assert "the rows in facts, stay" in admin_client.get(url).text
    assert admin_client.post(url, headers={"HX-Request": "true"})["HX-Redirect"] == "/integrations/"
    assert not Definition.objects.filter(kind="integration")


def test_another_kind_of_definition_is_not_found_here(admin_client, define):
    assert admin_client.get(f"/integrations/{Definition.objects.first().pk}/").status_code == 404


def test_the_lists_buttons_follow_the_name_and_the_users_role(admin_client, admin_user, define):
    definition = define()
    assert "Edit GL" in admin_client.get("/integrations/").text
    definitions.change(INTEGRATION, definition, lambda it: structs.replace(it, name="Ledger"))
    assert "Edit Ledger" in admin_client.get("/integrations/").text
    UserGroup.objects.create(name="All", has_everything=True).members.add(admin_user)
    admin_user.is_superuser = False
    admin_user.save()
    page = admin_client.get("/integrations/").text
    assert ("Preview and run Ledger" in page, "Edit Ledger" in page) == (True, False)
