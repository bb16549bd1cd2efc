"""COPY out of one session and into another."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager

from psycopg import Copy, errors, pq, sql
from psycopg.abc import Buffer

from engine.postgres.session import Session, compose, each

BLOCK_BYTES = 2**18
Progress = Callable[[int], None]  # is told of more rows, and may raise to stop the work


@contextmanager
def copy_out(session: Session, query: sql.Composed, format_: str, progress: Progress) -> Iterator[Iterator[bytes]]:
    """Blocks of whole rows."""
    statement = compose("copy ({}) to stdout (format {})", query, sql.SQL(format_))
    # The savepoint lets the snapshot outlive an error in one row.
    with session.transaction(), session.cursor().copy(statement) as copy:
        yield _blocks(session, copy, progress, trailers=int(format_ == "binary"))


def copy_in(
    session: Session, table: sql.Identifier, columns: Iterable[str], format_: str, blocks: Iterable[Buffer]
) -> int:
    """Returns how many rows the server took."""
    cursor = session.cursor()
    with cursor.copy(
        compose("copy {} ({}) from stdin (format {})", table, each("{0}", columns), sql.SQL(format_))
    ) as copy:
        for block in blocks:
            copy.write(block)
    return cursor.rowcount


@contextmanager
def one_behind() -> Iterator[Callable[[Callable[[], object]], None]]:
    """Takes writes, and does each while the caller prepares the next. All are done when the block ends."""
    pending: list[Future[object]] = []

    def finish() -> None:
        if pending:
            pending.pop().result()

    def start(write: Callable[[], object]) -> None:
        finish()
        pending.append(thread.submit(write))

    with ThreadPoolExecutor(1) as thread:
        yield start
        finish()


def _blocks(session: Session, copy: Copy, progress: Progress, trailers: int) -> Iterator[bytes]:
    # The server sends a message a row. Taking those that have arrived straight from libpq halves the CPU that this
    # loop needs; psycopg is asked only when there is something to wait for.
    take = session.pgconn.get_copy_data
    block, rows = bytearray(), 0
    with session.blamed():
        while True:
            size, row = take(1)
            if size < 0:
                _read_result(session)
                break
            if not size and not (row := memoryview(copy.read())):
                break
            block += row
            rows += 1
            if len(block) >= BLOCK_BYTES:
                yield bytes(block)
                progress(rows)
                block, rows = bytearray(), 0
    yield bytes(block)
    progress(rows - trailers)


def _read_result(session: Session) -> None:
    for result in list(iter(session.pgconn.get_result, None)):
        if result.status != pq.ExecStatus.COMMAND_OK:
            raise errors.error_from_result(result)
