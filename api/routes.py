"""The JSON API."""

import json
from typing import Any

from django.db.models import F, QuerySet
from django.http import FileResponse, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from ninja import Field, Header, NinjaAPI, Query, Schema, Status, Swagger
from ninja.pagination import LimitOffsetPagination, paginate

from api import files, schemas
from api.authentication import Bearer
from api.problems import answer_problems
from api.starting import Order, caller, find_definition, find_run, start_once
from console import definitions_file
from console.access.rights import rights_of
from console.errors import RefusedError
from console.models import Definition
from runs import control
from runs.models import LogLine, Run
from runs.report import report, state_of
from runs.runnables import RUNNABLES
from runs.visibility import visible_runs


class _Paging(LimitOffsetPagination):
    class Input(Schema):
        limit: int = Field(100, ge=1, le=10_000)
        offset: int = Field(0, ge=0, le=2**31)


class _Reference(Swagger):
    """Ninja's own page takes its files from a CDN unless Ninja is an installed app, which would slow every command."""

    def render_page(self, request: HttpRequest, api: NinjaAPI, **route: Any) -> HttpResponse:
        # Deep links are links inside buttons, which a screen reader cannot tell apart.
        settings = self.settings | {"url": self.get_openapi_url(api, route), "deepLinking": False}
        return render(request, "api/reference.html", {"settings": settings})


api = NinjaAPI(
    title="Splitdeck",
    version="1",
    description='Authorize with a token from your account menu. A refusal is a 4xx answer with {"problem": "…"}.',
    urls_namespace="api",
    auth=Bearer(),
    docs=_Reference({"validatorUrl": None}),  # it would send the address of the schema to another site
)
answer_problems(api, "Bearer", lambda status, text: JsonResponse({"problem": text}, status=status))

_TEXT = r"^[^\x00]*$"


def _raw_body(content_type: str) -> dict[str, Any]:
    return {"requestBody": {"required": True, "content": {content_type: {"schema": {"type": "string"}}}}}


@api.get("/definitions", response=list[schemas.ListedDefinition], tags=["Definitions"])
@paginate(_Paging)
def list_definitions(request: HttpRequest, kind: str = Query("", pattern=_TEXT)) -> QuerySet[Definition]:  # type: ignore[type-arg]
    found = rights_of(request).definitions.defer("body")
    return found.filter(kind=kind) if kind else found


@api.post("/definitions", response=schemas.Applied, tags=["Definitions"], openapi_extra=_raw_body("application/yaml"))
def apply_definitions(request: HttpRequest) -> dict[str, object]:
    """Creates or replaces all the definitions of a file, in YAML or JSON, or none of them."""
    rights_of(request).check_may_edit()
    text = request.read(definitions_file.MAX_BYTES + 1)
    if request.content_type == "application/json" and len(text) <= definitions_file.MAX_BYTES:
        try:  # YAML takes JSON, but not its way of escaping rare characters
            text = json.dumps(json.loads(text, parse_float=str), ensure_ascii=False).encode()
        except (ValueError, RecursionError) as error:
            raise RefusedError(f"The body is not valid JSON: {error}") from None
    if not (applied := definitions_file.apply(text)):
        raise RefusedError("The body holds no definitions.")
    return {"applied": applied}


@api.get("/definitions/{kind}/{path:name}", response=schemas.WholeDefinition, tags=["Definitions"])
def get_definition(request: HttpRequest, kind: str, name: str) -> dict[str, object]:
    found = find_definition(rights_of(request), kind, name)
    state = state_of(found) if kind in RUNNABLES else {}
    return {
        "kind": kind,
        "name": found.name,
        "updated_at": found.updated_at,
        "content": found.exported(),
        "state": state,
    }


@api.get("/export", tags=["Definitions"])
def export_definitions(request: HttpRequest) -> HttpResponse:
    """Every definition as YAML, without secrets."""
    rights_of(request).check_may_edit()
    return HttpResponse(definitions_file.export(), content_type="application/yaml")


@api.put(
    "/files/{path:path}", response={204: None}, tags=["Inbox"], openapi_extra=_raw_body("application/octet-stream")
)
def upload_file(request: HttpRequest, path: str, replace: bool = False) -> Status[None]:
    """The body is the file. One that exists stays, unless `replace` is true."""
    files.upload(request, path, replace)
    return Status(204, None)


@api.get("/files/{path:path}", tags=["Inbox"])
def download_file(request: HttpRequest, path: str) -> FileResponse:
    return files.download(request, path)


@api.delete("/files/{path:path}", response={204: None}, tags=["Inbox"])
def delete_file(request: HttpRequest, path: str) -> Status[None]:
    files.delete(request, path)
    return Status(204, None)


@api.post("/runs", response={200: schemas.Report, 201: schemas.Report}, tags=["Runs"])
def start_run(
    request: HttpRequest,
    run: schemas.NewRun,
    key: str = Header("", alias="Idempotency-Key", max_length=200),  # type: ignore[type-arg]
) -> Status[dict[str, Any]]:
    """Answers at once. The same `Idempotency-Key` again gives the same run, with 200 in place of 201."""
    started, is_new = start_once(rights_of(request), Order(**run.model_dump()), key)
    return Status(201 if is_new else 200, report(started))


@api.get("/runs", response=list[schemas.ListedRun], tags=["Runs"])
@paginate(_Paging)
def list_runs(
    request: HttpRequest,
    kind: str = Query("", pattern=_TEXT),  # type: ignore[type-arg]
    name: str = Query("", pattern=_TEXT),  # type: ignore[type-arg]
    status: str = Query("", pattern=_TEXT),  # type: ignore[type-arg]
) -> QuerySet[Run]:
    """The newest first."""
    wanted = {field: value for field, value in {"kind": kind, "name": name, "status": status}.items() if value}
    return visible_runs(rights_of(request)).filter(**wanted).defer("variables", "remembered")


@api.get("/runs/{int:run_id}", response=schemas.Report, tags=["Runs"])
def get_run(request: HttpRequest, run_id: int) -> JsonResponse:
    return JsonResponse(report(find_run(rights_of(request), run_id)))  # checking 5,000 children again would be slow


@api.post("/runs/{int:run_id}/cancel", response=schemas.Report, tags=["Runs"])
def cancel_run(request: HttpRequest, run_id: int) -> JsonResponse:
    (rights := rights_of(request)).check_may_run()
    control.cancel(find_run(rights, run_id).pk, caller(rights))
    return get_run(request, run_id)


@api.post("/runs/{int:run_id}/retry", response=schemas.Report, tags=["Runs"])
def retry_run(request: HttpRequest, run_id: int) -> JsonResponse:
    (rights := rights_of(request)).check_may_run()
    control.retry(find_run(rights, run_id).pk, caller(rights))
    return get_run(request, run_id)


@api.get("/runs/{int:run_id}/log", response=list[schemas.LogLine], tags=["Runs"])
@paginate(_Paging)
def get_log(request: HttpRequest, run_id: int) -> QuerySet[LogLine]:
    return find_run(rights_of(request), run_id).log_lines.annotate(job=F("load__step__title"))
