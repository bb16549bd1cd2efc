from django.urls import path

from console import navigation
from console.history import views

app_name = "history"
urlpatterns = [
    path("", views.changes, name="list"),
    path("<int:pk>/", views.change, name="detail"),
    path("<int:pk>/restore/", views.restore_version, name="restore"),
]

navigation.register("Changes", "history:list", "history", position=80, group=navigation.SETUP)
