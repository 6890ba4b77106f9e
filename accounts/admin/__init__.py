from accounts.admin import categories, preferences, users

__all__ = ["categories", "preferences", "users"]
