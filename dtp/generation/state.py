"""What `splitdeck show object` says of an object's DTPs."""

import msgspec

from console import definitions
from dtp.generation.drift import Drift
from dtp.generation.listing import Listed, listed_dtps
from dtp.objects.spec import OBJECT


def state(name: str) -> dict[str, object]:
    definition = definitions.find(OBJECT, name)
    listed, drift = listed_dtps(definition.pk, definitions.read(OBJECT, definition)), Drift()
    return {"dtps": [_shown(each, drift) for each in listed]}


def _shown(listed: Listed, drift: Drift) -> dict[str, object]:
    dtp, differences = listed.dtp, drift.differences(listed.dtp)
    return {
        "partition": listed.partition.name,
        "source": listed.feed.label,
        "template": dtp.template_name,
        "status": dtp.status.value,
        "filter": "generated" if listed.has_generated_filter(dtp.present.settings) else "user_defined",
        "matches_template": not differences,
        "differences": {each.key: {"dtp": each.dtp, "template": each.template} for each in differences},
        "changed": {each.key: msgspec.to_builtins(each.changes) for each in differences},
    }
