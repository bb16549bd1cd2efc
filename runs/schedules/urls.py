from django.urls import path

from console import navigation
from runs.schedules import views

app_name = "schedules"
urlpatterns = [
    path("", views.ScheduleList.as_view(), name="list"),
    path("add/", views.ScheduleEdit.as_view(), name="add"),
    path("add/preview/", views.preview),
    path("add/variables/", views.variables),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", views.ScheduleEdit.as_view(), name="edit"),
    path("<int:pk>/edit/preview/", views.preview),
    path("<int:pk>/edit/variables/", views.variables),
    path("<int:pk>/pause/", views.pause, {"paused": True}, name="pause"),
    path("<int:pk>/resume/", views.pause, {"paused": False}, name="resume"),
    path("<int:pk>/delete/", views.ScheduleDelete.as_view(), name="delete"),
]

navigation.register("Schedules", "schedules:list", "calendar-time", position=37)
