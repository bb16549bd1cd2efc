import django_tables2 as tables
from django.template.defaultfilters import filesizeformat

from connections.addresses import parse_url, with_defaults
from console.models import Definition
from console.tables import NUMBER, ActionsColumn, DefinitionTable, Table, TemplateColumn, TimeColumn
from engine.sources import SYSTEMS


class ConnectionTable(DefinitionTable):
    system = tables.Column(orderable=False, empty_values=())
    address = tables.Column(orderable=False, empty_values=())
    users = tables.Column(verbose_name="Used by", attrs=NUMBER)
    actions = ActionsColumn("connections/_actions_cell.html")

    def render_system(self, record: Definition) -> str:
        return SYSTEMS[parse_url(record.body["url"])["system"] if "url" in record.body else "postgresql"]

    def render_address(self, record: Definition) -> str:
        if "url" not in record.body:
            return "Built in"
        address = with_defaults(parse_url(record.body["url"]))
        return ("{user}@{host}:{port}/{dbname}" if "host" in address else "{dbname} in the inbox").format_map(address)


class InboxTable(Table):
    path = TemplateColumn(template_name="connections/_file_cell.html", verbose_name="File")
    size = tables.Column(attrs=NUMBER)
    changed_at = TimeColumn(verbose_name="Changed")
    actions = ActionsColumn("connections/_file_actions_cell.html")

    class Meta(Table.Meta):
        order_by = ("-changed_at",)

    def render_size(self, value: int) -> str:
        return filesizeformat(value)
