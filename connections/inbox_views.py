from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods

from connections import inbox
from connections.granted_files import check_may_use, usable_by
from connections.tables import InboxTable
from console.access.rights import rights_of
from console.choices import lists_choices
from console.errors import EXPLAINED
from console.forms import Picker
from console.responses import go_to
from console.views import paged
from engine import preview
from engine.files.outline import proposed_source


class SearchForm(forms.Form):
    q = forms.CharField(required=False, label="Search", widget=forms.SearchInput)


class FolderForm(forms.Form):
    folder = forms.ChoiceField(required=False, label="Into folder", widget=Picker(new="Use"))


class UploadForm(forms.Form):
    path = forms.CharField(strip=False)
    size = forms.IntegerField(min_value=0)
    replace = forms.BooleanField(required=False)


def file_list(request: HttpRequest) -> HttpResponse:
    inbox.remove_stale_uploads()
    files = list(inbox.files())
    words = request.GET.get("q", "").strip().casefold()
    folders = sorted({"", *(file.folder for file in files)})
    folder_form = FolderForm()
    folder_form.fields["folder"].widget.choices = [(name, name or "The inbox itself") for name in folders]
    context = {
        "table": paged(request, InboxTable([file for file in files if words in file.path.casefold()])),
        "filter_form": SearchForm(request.GET),
        "folder_form": folder_form,
        "max_bytes": inbox.MAX_UPLOAD_BYTES,
        "location": settings.INBOX,
    }
    return render(request, "connections/inbox.html", context)


@lists_choices()
def choices(request: HttpRequest) -> list[str]:
    return sorted(filter(usable_by(rights_of(request)), (file.path for file in inbox.files())), key=str.casefold)


@never_cache
@require_http_methods(["GET", "POST"])
def upload(request: HttpRequest) -> HttpResponse:
    """POST stores its body as the file. GET gives the same refusals, so that a browser can ask before it sends."""
    form = UploadForm(request.GET)
    if not form.is_valid():
        return JsonResponse({"problem": "An upload needs a path and a size."}, status=400)
    path, size, replace = (form.cleaned_data[name] for name in ("path", "size", "replace"))
    try:
        check_may_use(rights_of(request), path)
        if request.method == "GET":
            inbox.destination(path, size, replace)
        elif (
            request.content_type == "application/octet-stream" and int(request.META.get("CONTENT_LENGTH") or 0) == size
        ):
            inbox.store(path, request, size, replace)
        else:
            return JsonResponse({"problem": "The body must be the file itself, of the size given."}, status=400)
    except PermissionDenied as error:
        return JsonResponse({"problem": str(error)}, status=403)
    except EXPLAINED as error:
        return JsonResponse({"problem": str(error)}, status=409 if isinstance(error, inbox.ExistsError) else 400)
    except OSError as error:
        return JsonResponse({"problem": f"The file could not be stored: {error.strerror or error}."}, status=507)
    return JsonResponse({})


def detail(request: HttpRequest) -> HttpResponse:
    file = _file(request)
    context: dict[str, object] = {"file": file, "readers": file.readers()}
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
