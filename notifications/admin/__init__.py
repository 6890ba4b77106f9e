from notifications.admin import batches, notifications, templates

__all__ = ["batches", "notifications", "templates"]
