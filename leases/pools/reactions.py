"""How pools follow changes to leases, resources and policies. Each runs in the change's transaction."""

from collections.abc import Collection, Sequence

from core.actors import Actor
from core.errors import Invalid
from leases import terms
from leases.models import Lease, Pool, Resource
from leases.pools import cleanup, messages, wording
from leases.pools.granting import serve_pools
from leases.scheduling.journal import Journal

SERVED_ON = {"type", "location", "metadata", "exclusive", "in_service", "policy_id", "needs_cleanup"}
POLICY_SERVED_ON = {
    *("max_leases_per_holder", "book_ahead_seconds", "min_term_seconds", "max_term_seconds"),
    *("holder_can_book", "is_default"),
}


def follow_leases(journal: Journal, held: Sequence[Lease], freed: Sequence[Resource], **kwargs: object) -> None:
    """`held` leases came due during a clean-up. Leases on the `freed` resources may have given up time."""
    messages.tell_holders(wording.HELD, held, journal.policies)
    cleanup.note_vacated(freed, journal.now)
    types = {resource.type for resource in freed if resource.has_queue}
    quota_freed = bool(freed) and journal.policies.have_quota
    if journal.serves_pools and (types or quota_freed):
        serve_pools(types, quota_freed=quota_freed, held={resource.id for resource in freed})


def check_resource(resource: Resource) -> None:
    if resource.needs_cleanup and not resource.exclusive:
        message = "Only a resource that has one lease at a time can be cleaned up between holders."
        raise Invalid(message, field="needs_cleanup")
    if resource.cleanup_seconds is not None:
        terms.check_duration(resource.cleanup_seconds, "cleanup_seconds")


def follow_new_resources(resources: Sequence[Resource]) -> None:
    types = {resource.type for resource in resources if resource.type and resource.exclusive}
    if types and Pool.objects.filter(type__in=types).exists():
        serve_pools(types)


def follow_resource(resource: Resource, changed: Collection[str], actor: Actor) -> None:
    """For a locked resource that has just been saved."""
    if "needs_cleanup" in changed or "cleanup_seconds" in changed:
        resource.refresh_from_db()  # Changes to its leases may have given it to someone.
        cleanup.follow_setting(resource, actor)
    if SERVED_ON.isdisjoint(changed):
        return
    if resource.has_queue or "policy_id" in changed:
        if "type" in changed:
            Resource.objects.filter(id=resource.id).update(has_queue=False)
        # A pool that it has left, and a quota that its leases have left, can both let a request go.
        serve_pools([resource.type], every="type" in changed or "policy_id" in changed)
    else:
        follow_new_resources([resource])
    resource.refresh_from_db()


def follow_policy(changed: Collection[str]) -> None:
    if not POLICY_SERVED_ON.isdisjoint(changed):
        serve_pools((), every=True)
