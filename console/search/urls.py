from django.urls import path

from console.search import finders, views
from console.search.definitions import find_definitions

app_name = "search"
urlpatterns = [
    path("", views.search, name="all"),
    path("links/<int:pk>/", views.linked, name="links"),
]

finders.register("Pages", views.find_pages, position=0)
finders.register("Definitions", find_definitions, position=10)
