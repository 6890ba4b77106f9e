from django.apps import AppConfig

from core.apps import after_migrate


class NotificationsConfig(AppConfig):
    name = "notifications"

    def ready(self) -> None:
        from notifications.templating.built_in import install_templates

        after_migrate(self, install_templates)
