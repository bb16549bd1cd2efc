from django.urls import URLPattern, URLResolver, include, path

from batches import views
from console import navigation

_batches: list[URLPattern | URLResolver] = [
    path("", views.BatchList.as_view(), name="list"),
    path("add/", views.BatchEdit.as_view(), name="add"),
    path("choices/jobs/", views.job_choices, name="job_choices"),
    path("choices/plan-types/", views.plan_types, name="plan_types"),
    path("<int:pk>/", views.BatchEdit.as_view(), name="detail"),
    path("<int:pk>/copy/", views.BatchEdit.as_view(copies=True), name="copy"),
    path("<int:pk>/delete/", views.BatchDelete.as_view(), name="delete"),
    path("", include("batches.open.urls")),
]
_groups = [
    path("", views.BatchGroupList.as_view(), name="list"),
    path("add/", views.BatchGroupEdit.as_view(), name="add"),
    path("<int:pk>/", views.BatchGroupEdit.as_view(), name="detail"),
    path("<int:pk>/delete/", views.BatchGroupDelete.as_view(), name="delete"),
]
urlpatterns = [path("groups/", include((_groups, "batch_groups"))), path("", include((_batches, "batches")))]

navigation.register("Batches", "batches:list", "stack-2", position=22)
