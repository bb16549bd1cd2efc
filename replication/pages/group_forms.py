"""The forms of a group: its own settings, and the source's tables that are to join it."""

from typing import Any

from django import forms

from connections.spec import database
from console import definitions
from console.errors import RefusedError
from console.forms import DefinitionForm
from console.models import Definition
from engine.postgres.catalog import split_name
from engine.postgres.session import connect
from engine.replication.shape import refusals
from replication.pages.forms import connection_field, jobs_field, mail_field, offer_connections
from replication.spec import GROUP, REPLICATION, Group, Replication


class GroupForm(DefinitionForm[Group]):
    use_required_attribute = False

    name = forms.CharField(max_length=200, error_messages={"required": "Give the group a name."})
    description = forms.CharField(required=False)
    max_parallel_jobs = jobs_field(8, "For all of its tables together.")
    send_to = mail_field("If a table stops, send mail to")

    def initial_from(self, stored: Group) -> dict[str, Any]:
        return {name: getattr(stored, name) for name in self.base_fields}

    def definition_data(self, stored: Group | None) -> dict[str, Any]:
        return self.cleaned_data

    def group(self) -> Group:
        return definitions.parse(GROUP, self.cleaned_data)


class TablesForm(forms.Form):
    use_required_attribute = False

    source_connection = connection_field("Source connection")
    target_connection = connection_field("Target connection")
    target_schema = forms.CharField(
        required=False,
        widget=forms.TextInput({"placeholder": "As in the source"}),
        help_text="Each table keeps its name. Those that are missing are created.",
    )
    tables = forms.Field(widget=forms.MultipleHiddenInput, error_messages={"required": "Tick at least one table."})

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer_connections(self)

    def offered(self, group: str) -> dict[str, str]:
        """The source's tables, each with the reason why it cannot join, if there is one."""
        connection = self["source_connection"].value()
        with connect(database(connection)) as session:
            found = refusals(session)
        members = Definition.objects.filter(
            kind=REPLICATION.name, body__group=group, body__source__connection=connection
        )
        taken = set(members.values_list("body__source__table", flat=True))
        return {table: "It is in this group already." if table in taken else why for table, why in found.items()}

    def replications(self, group: str) -> list[Replication]:
        offered, entered = self.offered(group), self.cleaned_data
        made = []
        for table in dict.fromkeys(entered["tables"]):
            if reason := offered.get(table, "The source no longer has it."):
                raise RefusedError(f"{table} cannot be added. {reason}", "tables")
            target = f"{schema}.{split_name(table)[1]}" if (schema := entered["target_schema"]) else table
            data = {
                "name": f"{group} {table}".strip(),
                "group": group,
                "source": {"connection": entered["source_connection"], "table": table},
                "target": {"connection": entered["target_connection"], "table": target},
            }
            with definitions.about(f"the replication of {table}"):
                made.append(definitions.parse(REPLICATION, data))
        return made
