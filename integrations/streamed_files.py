"""A download that is sent while it is being read."""

from collections.abc import Generator, Iterator
from contextlib import closing

from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header


def streamed_file(chunks: Generator[bytes, None, None], name: str, content_type: str) -> StreamingHttpResponse:
    """Reads the first chunk at once, so that a failure is raised while it can still be told on a page."""
    first = next(chunks)

    def resumed() -> Iterator[bytes]:
        with closing(chunks):  # an abandoned download must give its connection back
            yield first
            yield from chunks

    headers = {"Content-Disposition": content_disposition_header(True, name)}
    return StreamingHttpResponse(resumed(), content_type=content_type, headers=headers)
