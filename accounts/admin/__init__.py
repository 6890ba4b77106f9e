from accounts.admin import categories, devices, keys, preferences, users

__all__ = ["categories", "devices", "keys", "preferences", "users"]
