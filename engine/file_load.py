"""Moves a file, or another streamed source, into staging in one pass, counting its children on the way."""

from pathlib import Path

from msgspec import structs

from engine.kept.imports import describe, import_of
from engine.kept.writing import trace_for
from engine.monitor import Monitor
from engine.plan import LoadPlan
from engine.postgres.fence import Fence
from engine.postgres.publishing import find_target
from engine.rows.reader import FileReader
from engine.scan import FileScan, scanning
from engine.sources import StreamedSource
from engine.stream_writer import staging_stream


def stage_file(plan: LoadPlan, source: StreamedSource, inbox: Path, fence: Fence, monitor: Monitor) -> FileScan:
    """Rows with a problem are left out, and their children's tallies name it."""
    target = find_target(fence.session, plan)
    with scanning(plan, source, inbox, target) as scan:
        reader, scan.trace = scan.reader, trace_for(plan)
        description = import_of(
            plan, scan.fields, reader.label, reader.source if isinstance(reader, FileReader) else None
        )
        formats = None
        with staging_stream(plan, fence, description, target) as write:
            for package in scan.packages():
                write(package)
                formats = package.formats
                monitor.progress(scan.rows_read, round(scan.rows_read / (reader.progress or 1)))
        if plan.standard and formats and description.file:
            with fence.session.transaction():
                fence.hold_unpublished()
                describe(fence, structs.replace(description, file=formats.settled(description.file)))
        for note in reader.notes:
            monitor.log(note)
    return scan
