from django.urls import path

from console import navigation
from console.search import finders
from runs.pages import actions, children, dashboard, lists, log, search, start, views

app_name = "runs"
urlpatterns = [
    path("", dashboard.dashboard, name="dashboard"),
    path("runs/", lists.all_runs, name="list"),
    path("runs/of/<int:pk>/", lists.recent, name="recent"),
    path("runs/start/<int:pk>/", start.Start.as_view(), name="start"),
    path("runs/start/<int:pk>/loads/", start.loads, name="loads"),
    path("runs/start/<int:pk>/forecast/", start.load_forecast, name="forecast"),
    path("runs/<int:pk>/", views.detail, name="detail"),
    path("runs/<int:pk>/cancel/", actions.Cancel.as_view(), name="cancel"),
    path("runs/<int:pk>/retry/", actions.retry, name="retry"),
    path("runs/<int:pk>/release/", actions.Release.as_view(), name="release"),
    path("runs/<int:pk>/undo/", actions.Undo.as_view(), name="undo"),
    path("runs/<int:pk>/log/", log.download, name="log"),
    path("runs/<int:pk>/children/<int:child_pk>/", children.panel, name="child"),
    path("runs/<int:pk>/children/<int:child_pk>/retry/", actions.retry, name="retry_child"),
]

navigation.register("Dashboard", "runs:dashboard", "layout-dashboard", position=0)
navigation.register("Runs", "runs:list", "activity", position=35)
finders.register("Runs", search.find_runs, position=30)
