from django.urls import include, path, re_path

from console import navigation
from dtp.objects import archive_views, criteria_forms, data_views, partition_views, views, wizard
from integrations.editor.views import new_condition, new_filter

_wizard = [
    path("structure/", wizard.StructureStep.as_view(), name="wizard_structure"),
    path("kind/", wizard.KindStep.as_view(), name="wizard_kind"),
    path("partitions/", wizard.PartitionsStep.as_view(), name="wizard_partitions"),
    path("review/", wizard.ReviewStep.as_view(), name="wizard_review"),
]
_dialogs = [
    path("add/", partition_views.EditPartition.as_view(), name="add_partition"),
    path("propose/", partition_views.ProposePartitions.as_view(), name="propose_partitions"),
    path("merge/", partition_views.MergePartitions.as_view(), name="merge_partitions"),
    path("<id>/edit/", partition_views.EditPartition.as_view(), name="edit_partition"),
    path("<id>/split/", partition_views.SplitPartition.as_view(), name="split_partition"),
    path("<id>/remove/", partition_views.RemovePartition.as_view(), name="remove_partition"),
]

app_name = "partitioned_objects"
urlpatterns = [
    path("", views.ObjectList.as_view(), name="list"),
    path("add/", wizard.begin, name="add"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", wizard.begin, name="edit"),
    path("<int:pk>/delete/", views.ObjectDelete.as_view(), name="delete"),
    path("<int:pk>/partitions/", partition_views.partitions, name="partitions"),
    path("<int:pk>/build/", partition_views.build, name="build"),
    path("<int:pk>/data/", data_views.data, name="data"),
    path("<int:pk>/archive/", archive_views.archive, name="archive"),
    path("<int:pk>/archive/add/", archive_views.ArchiveSlice.as_view(), name="archive_slice"),
    path("<int:pk>/archive/<uuid:id>/restore/", archive_views.RestoreSlice.as_view(), name="restore_slice"),
    re_path(r"^wizard/(?P<token>[0-9]{1,18}-[0-9a-f]{8})/", include(_wizard)),
    re_path(rf"^(?P<token>{criteria_forms.SUBJECT})/partitions/", include(_dialogs)),
    path("criteria/filter/", new_filter, {"form": criteria_forms.CriterionForm}, name="new_filter"),
    path("criteria/condition/", new_condition, {"form": criteria_forms.CriterionForm}, name="new_condition"),
    path("choices/columns/", criteria_forms.criteria_columns, name="criteria_columns"),
    path("choices/members/", criteria_forms.members, name="members"),
    path("choices/source-tables/", criteria_forms.source_tables, name="source_tables"),
]

navigation.register("Partitioned objects", "partitioned_objects:list", "cube", position=24)
