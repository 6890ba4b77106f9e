from notifications.admin import batches, notifications, providers, suppressions, templates, webhooks

__all__ = ["batches", "notifications", "providers", "suppressions", "templates", "webhooks"]
