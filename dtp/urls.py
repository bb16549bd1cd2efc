from django.urls import include, path

urlpatterns = [
    path("objects/", include("dtp.objects.urls")),
]
