from django.apps import AppConfig

from core.apps import after_migrate


class AccountsConfig(AppConfig):
    name = "accounts"
    verbose_name = "People and access"

    def ready(self) -> None:
        from accounts.categories import install_categories

        after_migrate(self, install_categories)
