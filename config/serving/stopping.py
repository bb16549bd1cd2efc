import signal
from types import FrameType

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def stop_in_order() -> None:
    """Makes each signal to stop a KeyboardInterrupt, so that what has been started is cleared away."""
    for number in _STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup ignores it
            signal.signal(number, _interrupt)


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    for number in _STOP_SIGNALS:  # a second Ctrl-C must not cut the orderly stop short
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
