from django.urls import include, path

from console import navigation
from integrations.editor.views import new_condition, new_filter
from replication.pages import comparison, editor, groups, lists, monitor
from replication.pages.forms import ReplicationFilterForm
from runs.pages import dashboard

_REPLICATIONS = [
    path("", lists.all_replications, name="list"),
    path("add/", editor.ReplicationEdit.as_view(), name="add"),
    path("<int:pk>/", monitor.detail, name="detail"),
    path("<int:pk>/edit/", editor.ReplicationEdit.as_view(), name="edit"),
    path("<int:pk>/copy/", editor.ReplicationEdit.as_view(copies=True), name="copy"),
    path("<int:pk>/delete/", monitor.ReplicationDelete.as_view(), name="delete"),
    path("<int:pk>/start/", monitor.Start.as_view(), name="start"),
    path("<int:pk>/pause/", monitor.pause, name="pause"),
    path("<int:pk>/catch-up/", monitor.catch_up, name="catch_up"),
    path("<int:pk>/remedy/<str:remedy>/", monitor.Remedy.as_view(), name="remedy"),
    path("<int:pk>/sql/", monitor.trigger_sql, name="sql"),
    path("<int:pk>/triggers/", monitor.triggers, name="triggers"),
    path("<int:pk>/compare/", comparison.Compare.as_view(), name="compare"),
    path("<int:pk>/repair/", comparison.Repair.as_view(), name="repair"),
    path("leftovers/<uuid:key>/", monitor.Forget.as_view(), name="forget"),
    path("editor/filter/", new_filter, {"form": ReplicationFilterForm}, name="new_filter"),
    path("editor/condition/", new_condition, {"form": ReplicationFilterForm}, name="new_condition"),
    path("editor/bounds/", editor.proposed_bounds, name="proposed_bounds"),
    path("editor/preview/", editor.ranges_preview, name="preview"),
    path("<int:pk>/edit/preview/", editor.ranges_preview, name="preview"),
    path("editor/target/", editor.target_state, name="target_state"),
    path("choices/source-tables/", editor.source_tables, name="source_tables"),
    path("choices/source-columns/", editor.source_columns, name="source_columns"),
    path("choices/members/", editor.members, name="members"),
    path("choices/target-tables/", editor.target_tables, name="target_tables"),
]
_GROUPS = [
    path("", groups.all_groups, name="list"),
    path("add/", groups.AddTables.as_view(), name="add"),
    path("tables/", groups.table_choices, name="table_choices"),
    path("<int:pk>/", groups.detail, name="detail"),
    path("<int:pk>/edit/", groups.GroupEdit.as_view(), name="edit"),
    path("<int:pk>/add/", groups.AddTables.as_view(), name="add_tables"),
    path("<int:pk>/start/", groups.Start.as_view(), name="start"),
    path("<int:pk>/pause/", groups.pause, name="pause"),
    path("<int:pk>/delete/", groups.Delete.as_view(), name="delete"),
]
urlpatterns = [
    path("replications/groups/", include((_GROUPS, "replication_groups"))),
    path("replications/", include((_REPLICATIONS, "replications"))),
]

navigation.register("Replications", "replications:list", "refresh", position=28)
dashboard.show_notices("replication/_failed.html", lists.failed_replications)
