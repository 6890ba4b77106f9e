from leases.services.creating import create_lease, create_leases
from leases.services.resources import create_resource, create_resources, delete_resource, update_resource
from leases.services.updating import Updated, update_lease, update_leases

__all__ = [
    "Updated",
    "create_lease",
    "create_leases",
    "create_resource",
    "create_resources",
    "delete_resource",
    "update_lease",
    "update_leases",
    "update_resource",
]
