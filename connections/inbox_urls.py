from django.urls import path

from connections import inbox_views, uploads
from console import navigation

app_name = "inbox"
urlpatterns = [
    path("", inbox_views.file_list, name="list"),
    path("choices/", inbox_views.choices, name="choices"),
    path("upload/", uploads.upload, name="upload"),
    path("file/", inbox_views.detail, name="detail"),
    path("download/", inbox_views.download, name="download"),
    path("delete/", inbox_views.delete, name="delete"),
]

navigation.register("Inbox", "inbox:list", "inbox", position=60, group=navigation.SETUP)
