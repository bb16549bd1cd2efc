"""The calls that scripts written for Oracle's Data Integration make."""

import re
from typing import Any

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, JsonResponse, StreamingHttpResponse
from ninja import NinjaAPI, Schema

from api import files
from api.authentication import Basic, Bearer
from api.problems import answer_problems
from api.starting import Order, find_definition, find_run, start_once
from console import definitions
from console.access.rights import Rights, rights_of
from console.errors import RefusedError
from console.statuses import Status
from integrations.modes import import_mode
from integrations.pov.variables import ENDPERIOD, EXPORTMODE, IMPORTMODE, STARTPERIOD, applicable
from integrations.spec import INTEGRATION
from runs.models import Run
from runs.pages.log import as_text
from runs.runnables import circumstances, runnable

RUNNING, SUCCESS, ERROR, CANCEL_PENDING, CANCELLED, INVALID_PARAMETER = -1, 0, 1, 2, 3, 4
_KINDS = {"INTEGRATION": "integration", "DATARULE": "integration", "BATCH": "batch", "PIPELINE": "pipeline"}

jobs = NinjaAPI(urls_namespace="oracle_jobs", auth=[Basic(), Bearer()], openapi_url=None)
snapshots = NinjaAPI(urls_namespace="oracle_files", auth=[Basic(), Bearer()], openapi_url=None)


class Job(Schema):
    jobType: str
    jobName: str
    periodName: str | None = None
    startPeriod: str | None = None
    endPeriod: str | None = None
    importMode: str | None = None
    exportMode: str | None = None
    fileName: str | None = None
    variables: dict[str, str | None] | None = None
    sourceFilters: dict[str, Any] | None = None
    targetOptions: dict[str, Any] | None = None


def _refused_job(status: int, text: str) -> HttpResponse:
    """Such scripts read `status`, and many give up on any HTTP error before they do."""
    answer = {"jobId": 0, "status": INVALID_PARAMETER, "jobStatus": "FAILED", "details": text, "logFileName": None}
    return JsonResponse(answer, status=200 if status == 400 else status)


def _refused_file(status: int, text: str) -> HttpResponse:
    return JsonResponse({"status": ERROR, "details": text}, status=200 if status in (400, 409) else status)


answer_problems(jobs, "Basic", _refused_job)
answer_problems(snapshots, "Basic", _refused_file)


@jobs.post("/jobs")
def start_job(request: HttpRequest, job: Job) -> dict[str, object]:
    (rights := rights_of(request)).check_may_run()
    try:
        order, notes = _order(rights, job)
        run, _ = start_once(rights, order, None)
    except Http404 as unknown:
        raise RefusedError(str(unknown)) from None
    for note in notes:
        run.log(note)
    return _state(run)


@jobs.get("/jobs/{int:job_id}")
def get_job(request: HttpRequest, job_id: int) -> dict[str, object]:
    return _state(find_run(rights_of(request), job_id))


@snapshots.post("/{path:name}/contents")
def upload(request: HttpRequest, name: str, extDirPath: str = "", q: str = "") -> dict[str, object]:
    if re.search(r'"?is(First|Last)"?\s*:\s*"?false', q, re.IGNORECASE):
        raise RefusedError("Send the file in one request, not in chunks.")
    folder = extDirPath or "".join(re.findall(r'"?extDirPath"?\s*:\s*"([^"]*)"', q)[:1])
    files.upload(request, _in_inbox(f"{folder}/{name}"), replace=False)
    return {"status": SUCCESS, "details": None}


@snapshots.get("/{path:name}/contents")
def download(request: HttpRequest, name: str) -> HttpResponseBase:
    if log := re.fullmatch(r"outbox/logs/run-([0-9]{1,18})\.log", name.replace("\\", "/")):
        lines = find_run(rights_of(request), int(log[1])).log_lines.all()
        return StreamingHttpResponse(as_text(lines), content_type="application/octet-stream")
    return files.download(request, _in_inbox(name))


@snapshots.delete("/{path:name}")
def delete(request: HttpRequest, name: str) -> dict[str, object]:
    try:
        files.delete(request, _in_inbox(name))
    except Http404 as unknown:  # scripts delete before they upload, whether or not there is a file
        raise RefusedError(str(unknown)) from None
    return {"status": SUCCESS, "details": None}


def _order(rights: Rights, job: Job) -> tuple[Order, tuple[str, ...]]:
    if not (kind := _KINDS.get(job.jobType.strip().upper())):
        raise RefusedError(f'"{job.jobType}" is not a jobType. Use {", ".join(_KINDS)}.')
    if job.sourceFilters or job.targetOptions:
        raise RefusedError("A call cannot set sourceFilters or targetOptions. Put them in the integration.")
    name = find_definition(rights, kind, job.jobName).name
    start, end = _periods(job.periodName) if job.periodName else (job.startPeriod, job.endPeriod)
    given = {STARTPERIOD: start, ENDPERIOD: end, IMPORTMODE: job.importMode, EXPORTMODE: job.exportMode}
    given |= {variable.upper(): value for variable, value in (job.variables or {}).items()}
    variables = {variable: value.strip() for variable, value in given.items() if value and value.strip()}
    if variables.get(IMPORTMODE, "").lower() == "direct":  # Oracle's word for Quick mode
        del variables[IMPORTMODE]
    for asked in runnable(kind).variables(name, circumstances(rights.user.pk)):
        spelled = {choice.casefold(): choice for choice in asked.choices}
        if (value := variables.get(asked.name)) and value not in asked.choices:
            variables[asked.name] = spelled.get(value.casefold(), value)
    notes: tuple[str, ...] = ()
    if kind == INTEGRATION.name:
        # Oracle demands a period and an import mode even where they do nothing. One that skips the source would.
        skips_source = IMPORTMODE in variables and import_mode(variables[IMPORTMODE]) not in ("replace", "append")
        own = {IMPORTMODE: variables[IMPORTMODE]} if skips_source else {}
        own |= {EXPORTMODE: variables[EXPORTMODE]} if EXPORTMODE in variables else {}
        variables, notes = applicable(definitions.get(INTEGRATION, name), variables, own)
    if job.fileName and not _in_inbox(job.fileName):
        raise RefusedError(f'"{job.fileName}" names no file.')
    return Order(kind, name, variables, job.fileName and _in_inbox(job.fileName)), notes


def _periods(text: str) -> tuple[str | None, str | None]:
    if not (found := re.fullmatch(r"\{([^{}]+)\}\s*(?:\{([^{}]+)\})?|([^{}]+)", text.strip())):
        raise RefusedError(f'"{text}" is not a periodName. Write {{Jan-26}} or {{Jan-26}}{{Mar-26}}.')
    start = found[1] or found[3]
    return None if start.upper() == "GLOBAL_POV" else start, found[2]


def _in_inbox(path: str) -> str:
    return re.sub(r"^/?((#epm)?inbox/+)?", "", path.replace("\\", "/"), flags=re.IGNORECASE).replace("//", "/")


def _state(run: Run) -> dict[str, object]:
    if run.is_active:
        status, word = CANCEL_PENDING if run.cancelling else RUNNING, "RUNNING"
    elif run.can_retry:
        status, word = CANCELLED if run.status == Status.CANCELLED else ERROR, "FAILED"
    else:
        status, word = SUCCESS, "SUCCESS"
    return {
        "jobId": run.pk,
        "status": status,
        "jobStatus": word,
        "jobName": run.name,
        "details": run.message or None,
        "logFileName": f"outbox/logs/run-{run.pk}.log",
    }
