from django.urls import include, path

from console import navigation
from operations import workers
from operations.retention import views
from runs.pages.dashboard import show_notices

_workers = [path("", workers.workers, name="workers"), path("resume/", workers.resume, name="resume")]
_retention = [
    path("", views.RetentionEdit.as_view(), name="list"),
    path("<int:pk>/", views.RetentionEdit.as_view(), name="detail"),
    path("preview/", views.preview, name="preview"),
    path("last-clean-up/", views.last_sweep, name="last_sweep"),
    path("clean-up/", views.sweep_now, name="sweep"),
]
urlpatterns = [
    path("workers/", include((_workers, "operations"))),
    path("retention/", include((_retention, "retention"))),
]

navigation.register("Workers", "operations:workers", "server", position=90, group=navigation.SETUP)
navigation.register("Retention", "retention:list", "archive", position=92, group=navigation.SETUP)
show_notices("operations/_held_notice.html", workers.holds)
