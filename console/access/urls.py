from django.urls import include, path

from console import navigation
from console.access import views

_users = [
    path("", views.users, name="list"),
    path("add/", views.add_user, name="add"),
    path("<int:pk>/", views.user, name="detail"),
    path("<int:pk>/password/", views.set_password, name="password"),
]
_groups = [
    path("", views.groups, name="list"),
    path("add/", views.group, name="add"),
    path("preview/", views.preview, name="preview"),
    path("<int:pk>/", views.group, name="detail"),
    path("<int:pk>/delete/", views.delete_group, name="delete"),
]
urlpatterns = [path("groups/", include((_groups, "user_groups"))), path("", include((_users, "users")))]

navigation.register("Users", "users:list", "users", position=75, group=navigation.SETUP)
