from django.apps import AppConfig

from core.db.schema import after_migrate
from core.registry import register, register_lazy


class LeasesConfig(AppConfig):
    name = "leases"

    def ready(self) -> None:
        from accounts.auth.scopes import Scope
        from accounts.hours.replanning import Replanner
        from accounts.person_page import PersonAction, PersonSection
        from accounts.preferences.mutes import Mutable
        from accounts.privacy.holdings import Holding
        from accounts.services.groups import GroupUse
        from accounts.signals import calendar_changed, hours_changed, members_joined, users_deactivated, users_deleted
        from core.admin.dashboard import Dashboard
        from core.admin.search import SearchSource
        from core.archive.kinds import Kind
        from core.jobs.celery_tasks import register_duties
        from core.transfer.exports import Exporter
        from core.transfer.imports import Importer
        from leases import selectors, tasks, wording
        from leases.contracts.summary import wording as summary_wording
        from leases.integrations import agenda, dates, monitoring
        from leases.models import EventType, NoticePolicy
        from leases.pools import messages, reactions, requests
        from leases.pools import wording as pool_wording
        from leases.scheduling import contents, replanning
        from leases.scheduling.journal import leases_saved
        from leases.scheduling.notices import OWN_TEMPLATE
        from leases.services import documents, hand_over
        from leases.services.policies import install_default_policy
        from leases.services.user_changes import pass_on_waiting_notices
        from notifications.explain.agenda import DateSource
        from notifications.explain.upcoming import AgendaSource
        from notifications.outbox.groups import Personaliser
        from notifications.templating.references import TemplateUse
        from notifications.webhooks.events import EventTypes

        register_duties(*tasks.DUTIES)
        register(
            Replanner("leases", replanning.replan_hours_batch),
            monitoring.MONITOR,
            Personaliser("lease", contents.add_decide_links),
            *wording.TEMPLATES,
            summary_wording.template(),
            *(documents.SHARED, documents.STAFF_ONLY),
            *(hand_over.MANAGED, hand_over.HELD, hand_over.POLICIES),
            *pool_wording.TEMPLATES,
            EventTypes("lease", EventType.values),
            EventTypes("lease_request", messages.REQUEST_EVENTS),
            EventTypes("resource", messages.RESOURCE_EVENTS),
            DateSource(Scope.LEASE_READ, dates.ends, dates.HEADINGS),
            AgendaSource(Scope.LEASE_READ, agenda.notices_ahead),
            AgendaSource(Scope.LEASE_READ, agenda.overdue_notices_ahead),
            GroupUse(Scope.LEASE_READ, "notice policies", lambda key: selectors.policies_naming([key])),
            Mutable(
                "lease",
                lambda actor: selectors.visible_leases(actor, Scope.LEASE_READ).select_related("resource", "holder"),
            ),
            Mutable("resource", lambda actor: selectors.visible_resources(actor, Scope.LEASE_READ)),
            PersonAction(30, Scope.LEASE_WRITE, "Add a lease", "admin:leases_lease_add", "holder"),
            TemplateUse("notice policies", NoticePolicy.objects.filter(deleted_at=None).all, [*OWN_TEMPLATE.values()]),
        )
        register_lazy(Kind, "leases.integrations.archive.Leases", "leases.integrations.archive.Payments")
        register_lazy(Importer, "leases.integrations.imports.importer.LeaseImporter")
        register_lazy(Exporter, "leases.integrations.exports.LEASES", "leases.integrations.exports.PAYMENTS")
        register_lazy(Exporter, "leases.integrations.exports.RESOURCES")
        register_lazy(Holding, "leases.pools.privacy.Requests", "leases.integrations.privacy.Leases")
        register_lazy(PersonSection, "leases.admin.person.LEASES", "leases.admin.pools.person.SELF_SERVICE")
        register_lazy(Dashboard, "leases.admin.dashboard.DASHBOARD")
        register_lazy(Dashboard, "leases.admin.timeline.page.SIDEBAR", "leases.admin.pools.today.DASHBOARD")
        register_lazy(SearchSource, "leases.admin.search.LEASES", "leases.admin.search.RESOURCES")

        users_deactivated.connect(pass_on_waiting_notices)
        users_deactivated.connect(requests.withdraw_for_users)
        users_deleted.connect(requests.withdraw_for_users)
        leases_saved.connect(reactions.follow_leases)
        after_migrate(self, install_default_policy)
        hours_changed.connect(replanning.replan_for_users)
        members_joined.connect(replanning.replan_for_group)
        calendar_changed.connect(replanning.adopt_calendar)
