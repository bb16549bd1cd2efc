from django.urls import path

from dtp.monitor import request_views, stack_views

app_name = "requests"
urlpatterns = [
    path("requests/", request_views.requests, name="list"),
    path("requests/<int:id>/", request_views.detail, name="detail"),
    path("requests/release/", request_views.SetStatus.as_view(), name="release"),
    path("requests/red/", request_views.SetStatus.as_view(is_green=False), name="set_red"),
    path("requests/undo/", request_views.Undo.as_view(), name="undo"),
    path("errors/", stack_views.stack, name="stack"),
    path("errors/<int:id>/", stack_views.Correct.as_view(), name="correct"),
    path("errors/remove/", stack_views.Remove.as_view(), name="remove_rows"),
    path("errors/run/", stack_views.run_error_dtp, name="run_error_dtp"),
]
