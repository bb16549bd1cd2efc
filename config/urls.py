from django.urls import include, path

handler500 = "runs.pages.outage.server_error"
urlpatterns = [
    path("", include("console.urls")),
    path("", include("api.urls")),
    path("users/", include("console.access.urls")),
    path("search/", include("console.search.urls")),
    path("changes/", include("console.history.urls")),
    path("promotion/", include("console.promotion.urls")),
    path("", include("runs.urls")),
    path("schedules/", include("runs.schedules.urls")),
    path("notifications/", include("runs.notifications.urls")),
    path("connections/", include("connections.urls")),
    path("inbox/", include("connections.inbox_urls")),
    path("integrations/", include("integrations.urls")),
    path("locations/", include("integrations.locations.urls")),
    path("dimensions/", include("integrations.dimensions.urls")),
    path("exchange-rates/", include("integrations.currency.urls")),
    path("", include("integrations.pov.urls")),
    path("pipelines/", include("pipelines.urls")),
    path("batches/", include("batches.urls")),
    path("", include("dtp.urls")),
    path("", include("replication.urls")),
    path("", include("operations.urls")),
]
