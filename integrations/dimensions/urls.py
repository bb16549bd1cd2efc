from django.urls import path

from console import navigation
from integrations.dimensions import member_views, views

app_name = "dimensions"
urlpatterns = [
    path("", views.DimensionList.as_view(), name="list"),
    path("add/", views.DimensionEdit.as_view(), name="add"),
    path("<int:pk>/", views.detail, name="detail"),
    path("<int:pk>/edit/", views.DimensionEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", views.DimensionDelete.as_view(), name="delete"),
    path("<int:pk>/nodes/", views.nodes, name="nodes"),
    path("<int:pk>/names/", views.names, name="names"),
    path("<int:pk>/preview/", views.preview, name="preview"),
    path("<int:pk>/members/add/", member_views.edit, name="add_member"),
    path("<int:pk>/members/<int:member_id>/", member_views.show, name="member"),
    path("<int:pk>/members/<int:member_id>/edit/", member_views.edit, name="edit_member"),
    path("<int:pk>/members/<int:member_id>/delete/", member_views.delete, name="delete_member"),
]

navigation.register("Dimensions", "dimensions:list", "list-tree", position=34, group=navigation.REFERENCE_DATA)
