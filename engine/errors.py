"""What can go wrong in a load. The class says what the runner does next; the text is for the administrator."""


class LoadError(Exception):
    """Trying again cannot help until someone changes the data, the definition or the database."""


class MissingColumnError(LoadError):
    def __init__(self, reason: str, column: str) -> None:
        super().__init__(reason)
        self.column = column


class DataError(LoadError):
    """Particular rows are at fault, so other children of the load may still be sound."""


class LineError(DataError):
    """The target refused the row from one line of a file."""

    def __init__(self, file: str, line: int, fault: str) -> None:
        super().__init__(f"{file}, line {line}: {fault}")
        self.line, self.fault = line, fault


class EntryError(DataError):
    """Some entries of a list, such as a dimension's members, are at fault."""

    def __init__(self, reason: str, *at_fault: int) -> None:
        super().__init__(reason)
        self.at_fault = at_fault  # positions in the list, so that a caller can name lines


class TransientError(LoadError):
    """The same work may succeed a little later."""


class StartOverError(TransientError):
    """The snapshot or the staged rows are gone, so the whole load must be planned again."""


class SlowPreviewError(LoadError):
    """A preview gave up waiting. That says nothing about the load itself."""

    is_inconclusive = True


class FencedError(LoadError):
    """The load was cancelled or taken over, and this attempt may write nothing more."""
