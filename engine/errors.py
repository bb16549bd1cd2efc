"""What can go wrong in a load. The class says what the runner does next; the text is for the administrator."""


class LoadError(Exception):
    """Trying again cannot help until someone changes the data, the definition or the database."""


class DataError(LoadError):
    """Particular rows are at fault, so other children of the load may still be sound."""


class TransientError(LoadError):
    """The same work may succeed a little later."""


class StartOverError(TransientError):
    """The snapshot or the staged rows are gone, so the whole load must be planned again."""


class FencedError(LoadError):
    """The load was cancelled or taken over, and this attempt may write nothing more."""
