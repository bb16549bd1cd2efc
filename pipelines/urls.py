from django.urls import include, path

from console import navigation
from pipelines import board_views, card_menus, card_views, history, splitting, views
from pipelines.demo import views as demo
from pipelines.job_editor import publish_each
from pipelines.job_editor import views as job_editor
from runs.pages.dashboard import offer_when_empty

app_name = "pipelines"
urlpatterns = [
    path("", views.PipelineList.as_view(), name="list"),
    path("add/", views.PipelineEdit.as_view(), name="add"),
    path("add/splitting/<int:pk>/", splitting.PipelineThatSplits.as_view(), name="add_splitting"),
    path("demo/", demo.add, name="demo"),
    path("choices/dimensions/", job_editor.dimensions, name="dimensions"),
    path("choices/job/", include("pipelines.job_editor.choices")),
    path("<int:pk>/", board_views.page, name="detail"),
    path("<int:pk>/edit/", views.PipelineEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", views.PipelineDelete.as_view(), name="delete"),
    path("<int:pk>/cards/", board_views.cards, name="cards"),
    path("<int:pk>/changes/", board_views.changes, name="changes"),
    path("<int:pk>/copy/", views.PipelineCopy.as_view(), name="copy"),
    path("<int:pk>/history/", history.history, name="history"),
    path("<int:pk>/stage/menu/", card_menus.StageMenu.as_view(), name="stage_menu"),
    path("<int:pk>/job/menu/", card_menus.JobMenu.as_view(), name="job_menu"),
    path("<int:pk>/stage/", card_views.StageEdit.as_view(), name="stage"),
    path("<int:pk>/stage/move/", card_views.StageMove.as_view(), name="move_stage"),
    path("<int:pk>/stage/delete/", card_views.StageDelete.as_view(), name="delete_stage"),
    path("<int:pk>/job/", card_views.JobEdit.as_view(), name="job"),
    path("<int:pk>/job/move/", card_views.JobMove.as_view(), name="move_job"),
    path("<int:pk>/job/delete/", card_views.JobDelete.as_view(), name="delete_job"),
    path("<int:pk>/job/preview/", job_editor.preview, name="preview_job"),
    path("<int:pk>/job/publish-each/", publish_each.offer, name="offer_publish_each"),
]

navigation.register("Pipelines", "pipelines:list", "sitemap", position=20)
offer_when_empty("pipelines/_demo_button.html")
