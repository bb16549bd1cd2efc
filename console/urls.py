from django.contrib.auth.views import LogoutView
from django.urls import path

from console import account_views

app_name = "console"
urlpatterns = [
    path("login/", account_views.Login.as_view(), name="login"),
    path("logout/", LogoutView.as_view(next_page="console:login"), name="logout"),
    path("password/", account_views.ChangePassword.as_view(), name="password"),
    path("setup/<str:token>/", account_views.setup, name="setup"),
]
