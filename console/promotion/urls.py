from django.urls import path

from console import navigation
from console.promotion import views

app_name = "promotion"
urlpatterns = [
    path("", views.page, name="page"),
    path("export/", views.export, name="export"),
    path("import/", views.import_file, name="import"),
]

navigation.register("Export and import", "promotion:page", "file-export", position=82, group=navigation.SETUP)
