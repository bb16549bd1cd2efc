from django.urls import include, path

from console import navigation
from console.search import finders
from integrations import row_views, views
from integrations.children import views as child_views
from integrations.editor import choices, column_views, pov_views, reference_views, source_views, target_views, xml_views
from integrations.editor import views as editor
from integrations.pool import views as pool_views
from integrations.search import find_members, find_rules

app_name = "integrations"
urlpatterns = [
    path("", views.IntegrationList.as_view(), name="list"),
    path("add/", editor.IntegrationEdit.as_view(), name="add"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", editor.IntegrationEdit.as_view(), name="edit"),
    path("<int:pk>/copy/", editor.IntegrationEdit.as_view(copies=True), name="copy"),
    path("<int:pk>/delete/", views.IntegrationDelete.as_view(), name="delete"),
    path("<int:pk>/rows/", row_views.rows, name="rows"),
    path("<int:pk>/rows/download/", row_views.download, name="download"),
    path("<int:pk>/rows/members/", row_views.members, name="row_members"),
    path("<int:pk>/workbench/", include("integrations.workbench.urls")),
    path("editor/filter/", editor.new_filter, name="new_filter"),
    path("editor/condition/", editor.new_condition, name="new_condition"),
    path("editor/columns/", editor.column_rows, name="column_rows"),
    path("editor/column/", column_views.new_column, name="new_column"),
    path("editor/balance/", column_views.new_balance, name="new_balance"),
    path("editor/ledger-columns/", column_views.ledger_columns, name="ledger_columns"),
    path("editor/expression/", column_views.new_expression, name="new_expression"),
    path("editor/sample/", editor.sample, name="sample"),
    path("editor/pov/", pov_views.pov_state, name="pov_state"),
    path("editor/pov/add/", pov_views.add_to_pov, name="add_to_pov"),
    path("editor/target/", editor.target_state, name="target_state"),
    *reference_views.urlpatterns,
    *target_views.urlpatterns,
    *source_views.urlpatterns,
    *xml_views.urlpatterns,
    *child_views.urlpatterns,
    *pool_views.urlpatterns,
    path("choices/source-tables/", choices.source_tables, name="source_tables"),
    path("choices/source-columns/", choices.source_columns, name="source_columns"),
    path("choices/members/", choices.members, name="members"),
    path("choices/loaded-columns/", choices.loaded_columns, name="loaded_columns"),
    path("choices/target-tables/", choices.target_tables, name="target_tables"),
    path("choices/target-columns/", choices.target_columns, name="target_columns"),
]

navigation.register("Integrations", "integrations:list", "transfer", position=30)
finders.register("Mapping rules", find_rules, position=20)
finders.register("Members", find_members, position=25)
