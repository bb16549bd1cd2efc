"""What a run's Plan tab says of the DTPs of one source."""

from collections import defaultdict

from dtp.generation.settings import LABELS, in_words
from engine.requests.plan import DtpPlan, DtpSource, Transfer
from engine.sources import FileSource
from runs.pages import wording


def facts_of(transfer: Transfer) -> list[tuple[str, str]]:
    target, source = transfer.target, next(iter(transfer.sources.values()))
    facts = [
        ("Source", "The error stack" if transfer.posts_errors else _place(source)),
        ("Target", f"{target.table} in {target.database.name} ({target.database.place})"),
        ("Key", ", ".join(target.structure.key)),
        ("Amounts", ", ".join(target.structure.amounts)),
        ("Rows that the source lacks", fate_of_missing_rows(transfer).capitalize()),
    ]
    alike = defaultdict(list)
    for dtp in transfer.dtps:
        alike[_settings(dtp, transfer.sources[dtp.source])].append(dtp.name)
    for settings, names in alike.items():
        facts += [("DTPs", ", ".join(names)), *settings]
    return [(label, text) for label, text in facts if text]


def fate_of_missing_rows(transfer: Transfer) -> str:
    """Under its full loads into a DataStore, if it has any."""
    deleting = {dtp.deletes_missing_rows for dtp in transfer.dtps if dtp.extraction == "full"}
    if transfer.posts_errors or transfer.target.structure.kind == "cube" or not deleting:
        return ""
    return "deleted" if all(deleting) else "deleted by some DTPs" if any(deleting) else "kept"


def _place(source: DtpSource) -> str:
    read = source.plan.source
    if isinstance(read, FileSource):
        return f"{read.path} in the inbox"
    return f"{source.name}, read from {read.database.name} ({read.database.place})"


def _settings(dtp: DtpPlan, source: DtpSource) -> tuple[tuple[str, str], ...]:
    values = {
        "extraction": dtp.extraction,
        "read_from": dtp.read_from,
        "package_size": dtp.package_size,
        "key_date": source.plan.key_date,
        "currency_conversion": bool(source.plan.currency),
        "error_handling": dtp.error_handling,
        "max_errors": dtp.max_errors,
        "status_on_warnings": dtp.status_on_warnings,
        "overall_status": "manual" if dtp.is_manual else "automatic",
        "filter": "automatic" if dtp.is_automatic else "user_defined",
    }
    shown = tuple((LABELS[key], in_words(key, value)) for key, value in values.items() if value is not None)
    return (*shown, ("Reads only", wording.in_words(dtp.own_filter)))
