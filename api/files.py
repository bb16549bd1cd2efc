"""The inbox as a caller may use it."""

from django.http import FileResponse, Http404, HttpRequest
from ninja.errors import HttpError

from connections import inbox
from connections.granted_files import check_may_use
from console.access.rights import rights_of
from console.errors import RefusedError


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
