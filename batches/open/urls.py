from django.urls import path

from batches.open import expected_views, views

urlpatterns = [
    path("<int:pk>/files/", views.tab, name="files"),
    path("<int:pk>/files/fix/", views.fix, name="fix_file"),
    path("<int:pk>/files/reading/", views.reading, name="read_name"),
    path("<int:pk>/files/discard/", views.discard, name="discard_file"),
    path("<int:pk>/files/requeue/", views.requeue_all, name="requeue_files"),
    path("<int:pk>/files/expected/", expected_views.edit, name="expect_file"),
    path("<int:pk>/files/expected/<int:number>/", expected_views.edit, name="expected_file"),
]
