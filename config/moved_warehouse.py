"""Stored plans name the warehouse by its port. After a move, that port may be another console's."""

from urllib.parse import urlsplit

from django.conf import settings
from django.db import connection

from config.home import LOOPBACK
from runs.deployment import Deployment
from runs.sealed_plans import columns_with_plans

# An address as PostgreSQL prints it, and as a stored part has it.
_ADDRESS = f'("host": ?"{LOOPBACK}", ?"port": ?"){{}}(?=", ?"user": ?"warehouse")'


def follow_warehouse(earlier_port: int | None) -> None:
    """`earlier_port` counts only where none has been recorded. Call in a transaction."""
    port = urlsplit(settings.WAREHOUSE_URL).port
    old = Deployment.present().warehouse_port or earlier_port
    if port and old and old != port:
        values = {
            "address": _ADDRESS.format(old),
            "moved": rf"\1{port}",
            "place": f"{LOOPBACK}:{old}/warehouse",
            "new": f"{LOOPBACK}:{port}/warehouse",
        }
        with connection.cursor() as cursor:
            for statement in _statements():
                cursor.execute(statement, values)
    Deployment.change(warehouse_port=port or old)


def _statements() -> list[str]:
    def moved(text: str) -> str:
        return f"regexp_replace({text}, %(address)s, %(moved)s, 'g')"

    return [
        *(
            f"update {table} set {column} = {moved(f'{column}::text')}::jsonb where {column}::text ~ %(address)s"
            for table, column in columns_with_plans()
        ),
        f"""update runs_planpart set json = convert_to({moved("convert_from(json, 'UTF8')")}, 'UTF8')
            where convert_from(json, 'UTF8') ~ %(address)s""",
        *(
            f"update {table} set target = replace(target, %(place)s, %(new)s) where starts_with(target, %(place)s)"
            for table in ("runs_load", "batches_openfile")
        ),
    ]
