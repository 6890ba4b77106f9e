from notifications.admin import notifications, templates

__all__ = ["notifications", "templates"]
