"""The inbox as a caller may use it."""

from django.core.exceptions import PermissionDenied
from django.http import FileResponse, Http404, HttpRequest
from ninja.errors import HttpError

from api.authentication import rights_of
from batches.spec import BATCH
from connections import inbox
from console import definitions
from console.access.rights import Rights
from console.errors import RefusedError
from console.models import Definition


def check_may_use(rights: Rights, path: str) -> None:
    """An operator has the files that only granted integrations and open batches read."""
    rights.check_may_run()
    if rights.may_edit:
        return
    inbox.check_names(path)
    folder = path.rpartition("/")[0].casefold()
    batches = Definition.objects.filter(kind=BATCH.name, body__type__startswith="open")
    readers = [each for each in batches if definitions.read(BATCH, each).folder.casefold() == folder]
    readers += inbox.readers_of(path)
    if not readers or not all(map(rights.sees, readers)):
        raise PermissionDenied(f'"{path}" is not a file of what you have been granted.')


def upload(request: HttpRequest, path: str, replace: bool) -> None:
    check_may_use(rights_of(request), path)
    if not (size := request.META.get("CONTENT_LENGTH", "")).isdecimal():
        raise HttpError(411, "An upload needs a Content-Length.")
    if (request.content_type or "").startswith("multipart/"):
        raise RefusedError("The body must be the file itself, not a form.")
    try:
        inbox.store(path, request, int(size), replace)
    except OSError as error:
        raise HttpError(507, f"The file could not be stored: {error.strerror}.") from None


def download(request: HttpRequest, path: str) -> FileResponse:
    file = _found(request, path).location.open("rb")
    return FileResponse(file, as_attachment=True, content_type="application/octet-stream")


def delete(request: HttpRequest, path: str) -> None:
    _found(request, path).location.unlink(missing_ok=True)


def _found(request: HttpRequest, path: str) -> inbox.InboxFile:
    check_may_use(rights_of(request), path)
    if file := inbox.find(path):
        return file
    raise Http404(f'The inbox has no file "{path}".')
