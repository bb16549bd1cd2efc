from django.urls import include, path

from console import navigation
from integrations.pov import application_views, category_views, default_views, lock_views, period_views

_periods = [
    path("", period_views.period_list, name="list"),
    path("add/", period_views.PeriodEdit.as_view(), name="add"),
    path("generate/", period_views.Generate.as_view(), name="generate"),
    path("delete-year/", period_views.YearDelete.as_view(), name="delete_year"),
    path("<int:pk>/", period_views.detail, name="detail"),
    path("<int:pk>/edit/", period_views.PeriodEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", period_views.PeriodDelete.as_view(), name="delete"),
]
_categories = [
    path("", category_views.CategoryList.as_view(), name="list"),
    path("add/", category_views.CategoryEdit.as_view(), name="add"),
    path("<int:pk>/", category_views.detail, name="detail"),
    path("<int:pk>/edit/", category_views.CategoryEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", category_views.CategoryDelete.as_view(), name="delete"),
]
_applications = [
    path("", application_views.ApplicationList.as_view(), name="list"),
    path("add/", application_views.ApplicationEdit.as_view(), name="add"),
    path("plan-type/", application_views.new_plan_type, name="new_plan_type"),
    path("tables/", application_views.table_names, name="tables"),
    path("<int:pk>/", application_views.detail, name="detail"),
    path("<int:pk>/edit/", application_views.ApplicationEdit.as_view(), name="edit"),
    path("<int:pk>/delete/", application_views.ApplicationDelete.as_view(), name="delete"),
]
_defaults = [
    path("", default_views.Defaults.as_view(), name="list"),
    path("<int:pk>/", default_views.Defaults.as_view(), name="detail"),
]

urlpatterns = [
    path("periods/", include((_periods, "periods"))),
    path("categories/", include((_categories, "categories"))),
    path("applications/", include((_applications, "applications"))),
    path("defaults/", include((_defaults, "defaults"))),
    path("locks/", lock_views.Locks.as_view(), name="locks"),
]

navigation.register("Categories", "categories:list", "tag", position=42, group=navigation.POINT_OF_VIEW)
navigation.register("Periods", "periods:list", "calendar", position=43, group=navigation.POINT_OF_VIEW)
navigation.register("Locks", "locks", "lock", position=44, group=navigation.POINT_OF_VIEW)
navigation.register("Defaults", "defaults:list", "focus-2", position=45, group=navigation.POINT_OF_VIEW)
navigation.register("Applications", "applications:list", "apps", position=48, group=navigation.SETUP)
