from django.apps import AppConfig


class DtpConfig(AppConfig):
    name = "dtp"
