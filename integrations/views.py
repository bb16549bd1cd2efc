from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from console import definitions
from console.access.rights import rights_of
from console.models import Definition
from console.views import DefinitionDelete, DefinitionList, definition_or_404
from integrations.children.listing import children_card
from integrations.currency.spec import RATE_TABLE
from integrations.dimensions.spec import DIMENSION
from integrations.editor.source import DATE_ORDERS, DECIMAL_MARKS, ENCODINGS, SEPARATORS
from integrations.granted_rows import sees_whole_table
from integrations.modes import EXPORT_MODES, MODES, export_mode
from integrations.pool.spec import pools_files, reads_every_file
from integrations.region_spec import MARK_LABELS, all_marks, entries
from integrations.source_spec import Source
from integrations.spec import INTEGRATION, Integration
from integrations.tables import IntegrationFilters, IntegrationTable
from integrations.target_spec import Target


class IntegrationList(DefinitionList):
    kind = INTEGRATION
    template_name = "integrations/list.html"
    table = IntegrationTable
    filters = IntegrationFilters


class IntegrationDelete(DefinitionDelete):
    kind = INTEGRATION

    def consequence(self, definition: Definition) -> str:
        target = definitions.read(INTEGRATION, definition).target
        table = target.dimension or target.rates or target.table
        return f"Its filters, columns and settings are removed. Its past runs, and the rows in {table}, stay."


def detail(request: HttpRequest, pk: int) -> HttpResponse:
    definition = definition_or_404(INTEGRATION, pk)
    integration = definitions.read(INTEGRATION, definition)
    connections = {used.name: used for used in definition.uses.filter(kind="connection")}
    context = {
        "definition": definition,
        "integration": integration,
        "source_connection": connections.get(integration.source.connection or ""),
        "target_connection": connections.get(integration.target.connection or ""),
        "loaded_definition": _loaded_definition(integration.target),
        "sees_whole_table": sees_whole_table(rights_of(request), definition),
        "pools_files": pools_files(integration),
        "reads_every_file": reads_every_file(integration),
        "file_format": _file_format(integration.source),
        "mode_explained": EXPORT_MODES[export_mode(integration.export_mode)],
        "pov_mode_explained": MODES[integration.mode],
        "pov_parts": _pov_parts(definition, integration),
        "marks": {
            MARK_LABELS[mark]: name for mark, name in all_marks(integration.target.marks, integration.columns).items()
        },
        "region": entries(integration.target.clear_region),
        "users": definition.used_by.all(),
    }
    return render(request, "integrations/detail.html", context | children_card(request, definition))


def _file_format(source: Source) -> dict[str, str]:
    settings = {
        "Separator": (source.separator, SEPARATORS),
        "Encoding": (source.encoding, ENCODINGS),
        "Decimal mark": (source.decimal_mark, DECIMAL_MARKS),
        "Date order": (source.date_order, DATE_ORDERS),
    }
    return {label: words.get(value, value) for label, (value, words) in settings.items() if value}


def _loaded_definition(target: Target) -> Definition | None:
    if target.dimension:
        return definitions.find(DIMENSION, target.dimension)
    return definitions.find(RATE_TABLE, target.rates) if target.rates else None


def _pov_parts(definition: Definition, integration: Integration) -> list[tuple[str, Definition | None, str]]:
    """Each part's label, its definition, and what having none means."""
    unset = {
        "location": "The default one" if integration.is_standard else "None",
        "category": "The default, if one is set",
        "application": "None",
    }
    used = {each.kind: each for each in definition.uses.filter(kind__in=unset)}
    return [(kind.title(), used.get(kind), words) for kind, words in unset.items()]
