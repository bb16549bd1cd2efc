from django import forms
from django.conf import settings
from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse

from connections import inbox
from connections.granted_files import usable_by
from connections.tables import InboxTable
from console.access.rights import rights_of
from console.choices import Labelled, lists_choices
from console.errors import EXPLAINED
from console.forms import Picker
from console.models import Definition
from console.responses import go_to
from console.views import paged
from engine import preview
from engine.files.outline import proposed_source
from engine.inbox import is_pattern, matches

MAX_FOLDERS = 5


class SearchForm(forms.Form):
    q = forms.CharField(required=False, label="Search", widget=forms.SearchInput)


class FolderForm(forms.Form):
    folder = forms.ChoiceField(required=False, label="Into folder", widget=Picker(new="Use"))


def file_list(request: HttpRequest) -> HttpResponse:
    inbox.remove_stale_uploads()
    files = list(inbox.files())
    words = request.GET.get("q", "").strip().casefold()
    folders = sorted({"", *(file.folder for file in files)})
    folder_form = FolderForm()
    folder_form.fields["folder"].widget.choices = [(name, name or "The inbox itself") for name in folders]
    context = {
        "table": paged(request, InboxTable([file for file in files if _is_found(words, file.path)])),
        "filter_form": SearchForm(request.GET),
        "folder_form": folder_form,
        "patterns": _patterns(files),
        "max_bytes": inbox.MAX_UPLOAD_BYTES,
        "location": settings.INBOX,
    }
    return render(request, "connections/inbox.html", context)


def _is_found(words: str, path: str) -> bool:
    return matches(words, path) if is_pattern(words) else words in path.casefold()


def _patterns(files: list[inbox.InboxFile]) -> list[tuple[str, int, list[Definition]]]:
    largest = [*inbox.folder_patterns(file.path for file in files).items()][:MAX_FOLDERS]
    read = inbox.read_patterns() if largest else []
    return [(own, count, [each for each, pattern in read if matches(pattern, own)]) for own, count in largest]


@lists_choices()
def choices(request: HttpRequest) -> Labelled:
    paths = sorted(filter(usable_by(rights_of(request)), (file.path for file in inbox.files())), key=str.casefold)
    patterns = inbox.folder_patterns(paths) if "patterns" in request.GET else {}
    return Labelled({it: f"{it} ({count:,} files)" for it, count in patterns.items()} | {it: it for it in paths})


def detail(request: HttpRequest) -> HttpResponse:
    file = _file(request)
    context: dict[str, object] = {"file": file, "readers": file.readers()}
    context["lines"], context["is_cut"] = file.first_lines()
    try:
        context["sample"] = preview.source_sample(proposed_source(file.path, settings.INBOX), settings.INBOX)
    except EXPLAINED as error:
        context["problem"] = str(error)
    return render(request, "connections/file.html", context)


def download(request: HttpRequest) -> FileResponse:
    return FileResponse(_file(request).location.open("rb"), as_attachment=True, content_type="application/octet-stream")


def delete(request: HttpRequest) -> HttpResponse:
    file = _file(request)
    if request.method != "POST":
        return render(request, "connections/_delete_file.html", {"file": file, "readers": file.readers()})
    try:
        file.location.unlink(missing_ok=True)
    except OSError as error:
        messages.error(request, f'"{file.path}" could not be deleted: {error.strerror}.')
    else:
        messages.success(request, f'Deleted "{file.path}".')
    return go_to(request, reverse("inbox:list"))


def _file(request: HttpRequest) -> inbox.InboxFile:
    if file := inbox.find(request.GET.get("path", "")):
        return file
    raise Http404
