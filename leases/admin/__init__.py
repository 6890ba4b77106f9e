from leases.admin import dashboard, leases, payments, policies, resources

__all__ = ["dashboard", "leases", "payments", "policies", "resources"]
