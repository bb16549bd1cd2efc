"""Builds a pipeline that runs an object's DTPs."""

import re
from itertools import count

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_POST

from console import definitions
from console.kinds import KINDS
from console.responses import go_to
from console.views import definition_or_404
from dtp.objects.spec import OBJECT


@require_POST
def build_pipeline(request: HttpRequest, pk: int) -> HttpResponse:
    """Its job names the object, so it also runs the DTPs that are generated later."""
    kind = KINDS["pipeline"]
    with definitions.editing():
        target = definition_or_404(OBJECT, pk)
        stem = "LOAD_" + re.sub(r"\W+", "_", target.name).strip("_").upper()[:180]
        if built := target.used_by.filter(kind=kind.name, name__regex=f"^{stem}(_[0-9]+)?$").first():
            messages.info(request, f"This pipeline runs the DTPs of {target.name} already.")
            return go_to(request, built.get_absolute_url())
        taken = definitions.names(kind)
        code = next(code for number in count(1) if (code := stem + f"_{number}" * (number > 1)) not in taken)
        job = {"type": "run", "kind": OBJECT.name, "name": target.name}
        data = {"code": code, "name": f"Load {target.name}", "stages": [{"name": "DTPs", "jobs": [job]}]}
        built = definitions.save(kind, definitions.parse(kind, data))
    messages.success(request, f"Built the {built}, which runs the DTPs of {target.name}.")
    return go_to(request, built.get_absolute_url())
