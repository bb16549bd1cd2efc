import gc


def collect_seldom() -> None:
    """By default Python looks for cycles after each 700 new objects, which is half the time of reading 50,000 rules."""
    gc.set_threshold(50_000)
