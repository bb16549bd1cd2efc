"""A pooled integration's files: the list, one file's rows, and what can be done about a file."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager

from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.urls import path, reverse
from django.utils.http import urlencode
from django.views.decorators.http import require_http_methods, require_POST
from msgspec import structs

from connections import inbox
from console import definitions
from console.access.rights import rights_of
from console.errors import EXPLAINED, RefusedError
from console.models import Definition
from console.responses import go_to
from console.statuses import Status
from console.tables import PAGE_SIZE, page_of
from console.views import definition_or_404
from engine.files.samples import sample_file
from engine.inbox import find_paths, is_pattern
from engine.kept.versions import Version, ledger_of
from engine.layout import FILE_ID
from engine.plan import LoadPlan
from engine.pool import browsing
from engine.pool.file_rows import file_rows, sent_rows
from engine.pool.ledger import INSEPARABLE, Ledger, find_ledger
from engine.pool.sent_files import named_by
from engine.postgres.modes import is_empty
from engine.postgres.publishing import find_target
from engine.postgres.session import Session, connect
from engine.pov import Period, PointOfView
from engine.sources import FileSource
from engine.standard import Standard
from engine.tally import counted
from integrations.pool.discarding import discard_file
from integrations.pool.withdrawing import start_withdrawal
from integrations.related_spec import related_integrations
from integrations.row_query import refuse_nul
from integrations.spec import INTEGRATION, Integration
from integrations.target_spec import target_plan
from integrations.workbench.scopes import Bench
from runs.visibility import visible_runs

STATES = {
    "loaded": Status.SUCCEEDED,
    "rejected": Status.FAILED,
    "waiting": Status.WAITING,
    "replaced": Status.SKIPPED,
    "withdrawn": Status.CANCELLED,
    "cleared": Status.SKIPPED,
}


class FileFilters(forms.Form):
    q = forms.CharField(label="Search paths and reasons", required=False, widget=forms.SearchInput)
    state = forms.ChoiceField(
        label="State", required=False, choices={"": "Any state"} | {it: it.title() for it in STATES}
    )

    def offer(self, held: Mapping[str, Version], chosen: str) -> None:
        """Standard mode has a ledger for each point of view."""
        choices = {key: f"{version.category}, {version.period}" for key, version in held.items()}
        self.fields["pov"] = forms.ChoiceField(label="Point of view", required=False, choices=choices)
        self.data = {**dict(self.data.items()), "pov": chosen}


def files(request: HttpRequest, pk: int) -> HttpResponse:
    definition, form = definition_or_404(INTEGRATION, pk), FileFilters(request.GET)
    integration = definitions.read(INTEGRATION, definition)
    context: dict[str, object] = {"definition": definition, "integration": integration, "form": form, "pov": None}
    try:
        with _ledger(request, definition) as (plan, ledger):
            if ledger and integration.is_standard:
                held = _points_of_view(request, definition, ledger.session)
                named = named_by(ledger.session, plan, request.GET.get("q", ""))
                if named and named[0] in held:
                    return go_to(request, f"{request.path}?{urlencode({'pov': named[0], 'q': named[1]})}")
                form.offer(held, pov := _chosen(request, held))
                context |= {"pov": pov, "version": held.get(pov)}
            if ledger:
                context |= _listing(request, plan, ledger, form)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "integrations/pool/files.html", context)


@require_http_methods(["GET", "POST"])
def file(request: HttpRequest, pk: int) -> HttpResponse:
    """Shows its rows, and withdraws them."""
    definition = definition_or_404(INTEGRATION, pk)
    try:
        with _ledger(request, definition) as (plan, ledger):
            found = _named_file(ledger, request.GET)
            assert ledger
            if request.method == "POST":
                run = start_withdrawal(plan, found.path, found.id, request.user.get_username())
                return go_to(request, run.get_absolute_url())
            context = {"file": found, "file_id": FILE_ID, **_rows_of(plan, ledger, found)}
            context |= {"main_table": plan.target.table, "inseparable": INSEPARABLE}
    except EXPLAINED as error:
        context = {"problem": str(error)}
    return render(request, "integrations/pool/_file.html", {"definition": definition, **context})


@require_POST
def answer(request: HttpRequest, pk: int) -> HttpResponse:
    try:
        with _ledger(request, definition_or_404(INTEGRATION, pk)) as (_, ledger):
            found = _named_file(ledger, request.POST)
            assert ledger
            choice = next((each for each in found.answers if each == request.POST.get("answer")), None)
            browsing.answer(ledger, found, request.POST.get("digest", ""), choice)
    except EXPLAINED as error:
        messages.error(request, str(error))
    return _back(request, pk)


@require_http_methods(["GET", "POST"])
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    """Or else a duplicate would be rejected again by every run."""
    if request.method == "GET":
        context = {"path": (name := request.GET.get("path", "")), "readers": inbox.readers_of(name)}
        return render(request, "integrations/pool/_discard.html", context)
    try:
        with _ledger(request, definition_or_404(INTEGRATION, pk)) as (_, ledger):
            found = _named_file(ledger, request.GET)
            assert ledger
            discard_file(ledger, found)
        messages.success(request, f'Discarded "{found.path}".')
    except EXPLAINED as error:
        messages.error(request, str(error))
    return _back(request, pk)


@require_http_methods(["GET", "POST"])
def forget(request: HttpRequest, pk: int) -> HttpResponse:
    if request.method == "GET":
        return render(request, "integrations/pool/_missing.html")
    try:
        plan = _plan(definition_or_404(INTEGRATION, pk))
        with connect(plan.target.database) as session:
            missing = browsing.forget_missing(session, plan)
        found = f"The target has no row left of {counted(missing, 'file')}, which the next run loads again."
        messages.success(request, found if missing else "No loaded file is known to have lost all of its rows.")
    except EXPLAINED as error:
        messages.error(request, str(error))
    return _back(request, pk)


@require_POST
def matching(request: HttpRequest) -> HttpResponse:
    """For the editor."""
    pattern = request.POST.get("source-files", "").strip()
    context: dict[str, object] = {"is_pattern": is_pattern(pattern)}
    try:
        if is_pattern(pattern):
            context["count"] = count = sum(1 for _ in find_paths(settings.INBOX, pattern))
            context["first"] = count and sample_file(settings.INBOX, pattern).relative_to(settings.INBOX)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "integrations/pool/_matching.html", context)


def _listing(request: HttpRequest, plan: LoadPlan, ledger: Ledger, form: FileFilters) -> dict[str, object]:
    form.is_valid()
    search, state = form.cleaned_data.get("q", ""), form.cleaned_data.get("state", "")
    counts = browsing.counts_by_state(ledger, search)
    count = counts.get(state, 0) if state else sum(counts.values())
    page = page_of(request, range(count))
    listed = browsing.listed_files(ledger, search, state, (page.number - 1) * PAGE_SIZE, PAGE_SIZE)
    seen_runs = visible_runs(rights_of(request)).filter(steps__load__key__in={each.load for each in listed})
    runs = dict(seen_runs.values_list("steps__load__key", "pk"))
    target = find_target(ledger.session, plan)
    has_rows = "pov" not in form.fields and any(each.state == "loaded" and each.rows for each in listed)
    return {
        "page": page,
        "files": [(each, STATES[each.state], runs.get(each.load)) for each in listed],
        "counts": [(name, status, counts[name]) for name, status in STATES.items() if name in counts],
        "is_filtered": bool(search or state),
        "is_dropped": has_rows and not target,
        "is_emptied": has_rows and target and target.is_readable and is_empty(ledger.session, target),
    }


def _rows_of(plan: LoadPlan, ledger: Ledger, file: browsing.LedgerFile) -> dict[str, object]:
    if not plan.standard:
        tables = list(file_rows(ledger, plan, [file.id]))
        return {"tables": tables, "ids": [file.id], "can_withdraw": file.can_withdraw and tables}
    sent = sent_rows(ledger.session, plan, file)
    return {"tables": sent.tables, "ids": sent.ids, "can_withdraw": sent.can_withdraw, "periods": sent.periods}


def _named_file(ledger: Ledger | None, given: QueryDict) -> browsing.LedgerFile:
    name, id_ = str(given.get("path", "")), str(given.get("id", ""))
    refuse_nul([name, str(given.get("digest", ""))])
    if not (id_.isdecimal() and len(id_) < 20):
        raise RefusedError("No file is named.")
    return browsing.find_file(ledger, name, int(id_))


@contextmanager
def _ledger(request: HttpRequest, definition: Definition) -> Iterator[tuple[LoadPlan, Ledger | None]]:
    plan = _plan(definition)
    with connect(plan.target.database) as session:
        session.execute("set lock_timeout = '10s'")
        if definitions.read(INTEGRATION, definition).is_standard:
            held = _points_of_view(request, definition, session)
            if (version := held.get(_chosen(request, held))) and (key := ledger_of(version.parts)):
                yield _in_category(plan, definition, version, held.values()), Ledger(session, key)
            else:
                yield plan, None
        else:
            yield plan, find_ledger(session, plan, find_target(session, plan))


def _in_category(plan: LoadPlan, definition: Definition, chosen: Version, held: Iterable[Version]) -> LoadPlan:
    """For every period of the chosen category, since several may have imported a file together."""
    periods = [Period(it.period, "", "", identity=it.period_key) for it in held if it.category == chosen.category]
    location = definitions.read(INTEGRATION, definition).location
    pov = PointOfView(location, chosen.category, periods=tuple(periods), category_identity=chosen.category_key)
    return structs.replace(plan, pov=pov, standard=Standard())


def _points_of_view(request: HttpRequest, definition: Definition, session: Session) -> dict[str, Version]:
    """Those that hold pooled files, the last loaded first."""
    bench = Bench(definition, definitions.read(INTEGRATION, definition), session, rights_of(request))
    return {f"{it.category_key}_{it.period_key}": it for it in bench.versions if ledger_of(it.parts)}


def _chosen(request: HttpRequest, held: Mapping[str, Version]) -> str:
    return request.GET.get("pov") or next(iter(held), "")


def _plan(definition: Definition) -> LoadPlan:
    """Only as much as says where its rows are."""
    integration = definitions.read(INTEGRATION, definition)
    if not integration.target.is_table:
        raise Http404

    def planned(each: Integration, related: tuple[LoadPlan, ...] = ()) -> LoadPlan:
        source, target = FileSource(each.source.files or ""), target_plan(each.target, each.columns)
        return LoadPlan(each.name, source, target, "merge", identity=str(definition.key), related=related)

    return planned(integration, tuple(map(planned, related_integrations(integration))))


def _back(request: HttpRequest, pk: int) -> HttpResponse:
    return go_to(request, f"{reverse('integrations:files', args=[pk])}?{request.GET.urlencode()}")


urlpatterns = [
    path("<int:pk>/files/", files, name="files"),
    path("<int:pk>/files/file/", file, name="file"),
    path("<int:pk>/files/answer/", answer, name="answer_file"),
    path("<int:pk>/files/discard/", discard, name="discard_file"),
    path("<int:pk>/files/forget/", forget, name="forget_files"),
    path("editor/matching-files/", matching, name="matching_files"),
]
