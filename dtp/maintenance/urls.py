from django.urls import path

from dtp.maintenance import dtp_views, filter_views, pipeline_building, screen, source_views, succession
from dtp.maintenance.forms import DtpFilterForm
from integrations.editor.views import new_condition, new_filter

app_name = "dtps"
urlpatterns = [
    path("<int:pk>/dtps/", screen.screen, name="screen"),
    path("<int:pk>/dtps/assign/", dtp_views.assign, name="assign"),
    path("<int:pk>/dtps/generate/", dtp_views.generate, name="generate"),
    path("<int:pk>/dtps/reset/", dtp_views.reset, name="reset"),
    path("<int:pk>/dtps/remove/", dtp_views.remove, name="remove"),
    path("<int:pk>/dtps/run/", dtp_views.run, name="run"),
    path("<int:pk>/dtps/pipeline/", pipeline_building.build_pipeline, name="build_pipeline"),
    path("<int:pk>/dtps/<int:dtp_id>/edit/", dtp_views.edit, name="edit"),
    path("<int:pk>/dtps/<int:dtp_id>/filter/", filter_views.dtp_filter, name="filter"),
    path("<int:pk>/sources/add/", source_views.add, name="add_source"),
    path("<int:pk>/sources/succession/", succession.succession, name="succession"),
    path("<int:pk>/sources/new/", source_views.edit, name="new_source"),
    path("<int:pk>/sources/<slug:source_id>/edit/", source_views.edit, name="edit_source"),
    path("<int:pk>/sources/<slug:source_id>/remove/", source_views.remove, name="remove_source"),
    path("dtp-filter/new/", new_filter, {"form": DtpFilterForm}, name="new_filter"),
    path("dtp-filter/condition/", new_condition, {"form": DtpFilterForm}, name="new_condition"),
    path("dtp-filter/columns/", filter_views.source_columns, name="source_columns"),
    path("dtp-filter/members/", filter_views.members, name="members"),
]
