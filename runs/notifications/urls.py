from django.urls import include, path

from console import navigation
from runs.notifications import views

_mail_server = [
    path("", views.overview, name="list"),
    path("mail/", views.MailServerEdit.as_view(), name="edit"),
    path("mail/<int:pk>/", views.MailServerEdit.as_view(), name="detail"),
    path("mail/test/", views.test_mail, name="test"),
    path("mail/<int:pk>/delete/", views.MailServerDelete.as_view(), name="delete"),
]
_webhooks = [
    path("", views.overview, name="list"),
    path("webhooks/add/", views.WebhookEdit.as_view(), name="add"),
    path("webhooks/add/test/", views.test_webhook),
    path("webhooks/<int:pk>/", views.WebhookEdit.as_view(), name="detail"),
    path("webhooks/<int:pk>/test/", views.test_webhook),
    path("webhooks/<int:pk>/delete/", views.WebhookDelete.as_view(), name="delete"),
]
urlpatterns = [path("", include((_mail_server, "mail_servers"))), path("", include((_webhooks, "webhooks")))]

navigation.register("Notifications", "webhooks:list", "bell", position=70, group=navigation.SETUP)
