from django.apps import AppConfig

from core.apps import after_migrate


class LeasesConfig(AppConfig):
    name = "leases"

    def ready(self) -> None:
        from leases.services.policies import install_default_policy

        after_migrate(self, install_default_policy)
