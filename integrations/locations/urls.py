from django.urls import path

from console import navigation
from integrations.locations import rule_views, views

app_name = "locations"
urlpatterns = [
    path("", views.LocationList.as_view(), name="list"),
    path("add/", views.LocationEdit.as_view(), name="add"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", views.LocationEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", views.LocationDelete.as_view(), name="delete"),
    path("<int:pk>/try/", views.try_value, name="try"),
    path("<int:pk>/columns/", views.columns, name="columns"),
    path("<int:pk>/rules/add/", rule_views.edit_rule, name="add_rule"),
    path("<int:pk>/rules/<int:rule_id>/edit/", rule_views.edit_rule, name="edit_rule"),
    path("<int:pk>/rules/<int:rule_id>/delete/", rule_views.delete_rules, name="delete_rule"),
    path("<int:pk>/rules/delete/", rule_views.delete_rules, name="delete_rules"),
    path("<int:pk>/rules/import/", rule_views.import_file, name="import"),
    path("<int:pk>/rules.<slug:ending>", rule_views.export_file, name="export"),
]

navigation.register("Locations", "locations:list", "map-pin", position=10, group=navigation.POINT_OF_VIEW)
