from django.urls import path

from integrations.workbench import views

urlpatterns = [
    path("", views.workbench, name="workbench"),
    path("rows.<slug:ending>", views.download, name="workbench_download"),
    path("first-rows/", views.first_rows, name="workbench_first_rows"),
    path("values/", views.values, name="workbench_values"),
    path("targets/", views.targets, name="workbench_targets"),
]
