from django.urls import path

from console import navigation
from dtp.generation.drift import drifted_by
from dtp.maintenance import template_views as views
from dtp.models import Dtp
from runs.pages.dashboard import count_on_dashboard

app_name = "dtp_templates"
urlpatterns = [
    path("", views.TemplateList.as_view(), name="list"),
    path("add/", views.TemplateEdit.as_view(), name="add"),
    path("drifted/", views.drifted, name="drifted"),
    path("folder/", views.rename_folder, name="rename_folder"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", views.TemplateEdit.as_view(), name="edit"),
    path("<int:pk>/copy/", views.TemplateEdit.as_view(copies=True), name="copy"),
    path("<int:pk>/delete/", views.TemplateDelete.as_view(), name="delete"),
    path("<int:pk>/push/", views.push, name="push"),
]

navigation.register("DTP templates", "dtp_templates:list", "template", position=25)
count_on_dashboard(
    "Drifted DTPs", "dtp_templates:drifted", lambda: drifted_by("target").total() if Dtp.objects.exists() else None
)
