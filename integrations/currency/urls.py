from django.urls import path

from console import navigation
from integrations.currency import views

app_name = "rate_tables"
urlpatterns = [
    path("", views.RateTableList.as_view(), name="list"),
    path("add/", views.RateTableEdit.as_view(), name="add"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", views.RateTableEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", views.RateTableDelete.as_view(), name="delete"),
    path("<int:pk>/rates/add/", views.edit_rate, name="add_rate"),
    path("<int:pk>/rates/<int:rate_id>/edit/", views.edit_rate, name="edit_rate"),
    path("<int:pk>/rates/<int:rate_id>/delete/", views.delete_rate, name="delete_rate"),
]

navigation.register(
    "Exchange rates", "rate_tables:list", "currency-dollar", position=38, group=navigation.REFERENCE_DATA
)
