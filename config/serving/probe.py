from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException
from urllib.parse import urlsplit


def web_status(url: str, seconds: float) -> HTTPStatus | None:
    """How the console's health check answers, if it does."""
    try:
        with closing(HTTPConnection(urlsplit(url).netloc, timeout=seconds)) as connection:
            connection.request("GET", "/health")
            return HTTPStatus(connection.getresponse().status)
    except (OSError, HTTPException):
        return None
