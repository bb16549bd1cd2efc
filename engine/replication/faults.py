"""What stops a replication until an administrator chooses a remedy."""

from typing import Literal

from engine.errors import FencedError, LoadError

# Both put the triggers back and bring the target in line. Adopting also takes the source's columns as they now are.
Remedy = Literal["reinstall", "adopt"]


class CaptureError(LoadError):
    def __init__(self, cause: str, remedy: Remedy) -> None:
        advice = {
            "reinstall": "Changes may have been missed. Reinstall the triggers, which brings the target in line.",
            "adopt": "Undo that, or adopt the columns as they are now, which alters the target and brings it in line.",
        }
        super().__init__(f"{cause} {advice[remedy]}")
        self.remedy = remedy


class OvertakenError(FencedError):
    def __init__(self, turn: int) -> None:
        super().__init__("The replication was taken over by a later turn.")
        self.turn = turn  # that the target knows
