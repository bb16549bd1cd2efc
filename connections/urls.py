from django.urls import path

from connections import views
from console import navigation

app_name = "connections"
urlpatterns = [
    path("", views.ConnectionList.as_view(), name="list"),
    path("add/", views.ConnectionEdit.as_view(), name="add"),
    path("add/test/", views.test_entered, name="test_entered"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/test/", views.test_saved, name="test"),
    path("<int:pk>/edit/", views.ConnectionEdit.as_view(), name="edit"),
    path("<int:pk>/edit/test/", views.test_entered, name="test_entered"),
    path("<int:pk>/delete/", views.ConnectionDelete.as_view(), name="delete"),
]

navigation.register("Connections", "connections:list", "database", position=50, group=navigation.SETUP)
