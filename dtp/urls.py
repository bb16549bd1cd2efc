from django.urls import include, path

urlpatterns = [
    path("objects/", include("dtp.objects.urls")),
    path("objects/", include("dtp.maintenance.urls")),
    path("objects/<int:pk>/", include("dtp.monitor.urls")),
    path("dtp-templates/", include("dtp.maintenance.template_urls")),
]
