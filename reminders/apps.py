from django.apps import AppConfig


class RemindersConfig(AppConfig):
    name = "reminders"

    def ready(self) -> None:
        from accounts import hooks
        from reminders.selectors import any_in_category

        hooks.category_uses["reminders"] = any_in_category
