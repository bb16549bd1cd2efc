from django.contrib.auth.decorators import login_not_required
from django.urls import URLPattern, URLResolver, include, path
from ninja import NinjaAPI

from api import oracle, routes, token_views


def _mounted(prefix: str, api: NinjaAPI) -> URLResolver:
    """Each call brings its own credentials. Only the OpenAPI pages need a login."""
    patterns, app_name, namespace = api.urls
    calls = [each for each in patterns if isinstance(each, URLPattern)]
    for call in calls:
        if not str(call.name).startswith(("openapi", "api-root")):
            login_not_required(call.callback)
    return path(prefix, include((calls, app_name), namespace))


_tokens = [path("", token_views.tokens, name="list"), path("<int:pk>/revoke/", token_views.revoke, name="revoke")]
urlpatterns = [
    path("tokens/", include((_tokens, "tokens"))),
    _mounted("api/v1/", routes.api),
    _mounted("aif/rest/V1/", oracle.jobs),
    _mounted("interop/rest/11.1.2.3.600/applicationsnapshots/", oracle.snapshots),
]
