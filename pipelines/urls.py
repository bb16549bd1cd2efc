from django.urls import path

from console import navigation
from pipelines import board_views, views

app_name = "pipelines"
urlpatterns = [
    path("", views.PipelineList.as_view(), name="list"),
    path("add/", views.PipelineEdit.as_view(), name="add"),
    path("<int:pk>/", board_views.page, name="detail"),
    path("<int:pk>/edit/", views.PipelineEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", views.PipelineDelete.as_view(), name="delete"),
]

navigation.register("Pipelines", "pipelines:list", "sitemap", position=20)
