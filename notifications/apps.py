from django.apps import AppConfig

from core.db.schema import after_migrate
from core.registry import register, register_lazy


class NotificationsConfig(AppConfig):
    name = "notifications"

    def ready(self) -> None:
        from accounts.auth.links.mail import Mailer
        from accounts.auth.scopes import Scope
        from accounts.hours.replanning import Replanner
        from accounts.person_page import PersonAction, PersonSection
        from accounts.preferences.channels import ChannelSource
        from accounts.privacy.holdings import Holding
        from accounts.services.categories import CategoryUse
        from accounts.signals import timing_changed
        from core.admin.dashboard import Dashboard
        from core.admin.search import SearchSource
        from core.archive.kinds import Kind
        from core.jobs.celery_tasks import register_duties
        from core.transfer.exports import Exporter
        from notifications import tasks, wording
        from notifications.branding.services import LOGO_FILES
        from notifications.explain.upcoming import AgendaSource, waiting_messages
        from notifications.integrations import monitoring
        from notifications.outbox.attachments import MESSAGE_FILES
        from notifications.outbox.outcomes import ANNOUNCED, READ
        from notifications.outbox.reach import usable_channels
        from notifications.outbox.stopping import StoppedSources
        from notifications.selectors import any_waiting_in_category
        from notifications.services.fanout import cancelled_among
        from notifications.services.messages import replan_held, replan_held_batch
        from notifications.templating.built_in import install_templates
        from notifications.webhooks.events import EventTypes

        register_duties(*tasks.DUTIES)
        register(
            Replanner("notifications", replan_held_batch),
            monitoring.MONITOR,
            MESSAGE_FILES,
            LOGO_FILES,
            *wording.TEMPLATES,
            EventTypes("notification", (*ANNOUNCED, READ)),
            AgendaSource(Scope.NOTIFICATION_READ, waiting_messages),
            ChannelSource(usable_channels),
            StoppedSources("batch", cancelled_among),
            CategoryUse("waiting messages", any_waiting_in_category),
        )
        register_lazy(
            Kind, "notifications.integrations.archive.Batches", "notifications.integrations.archive.Notifications"
        )
        register_lazy(Mailer, "notifications.integrations.access_mail.MAILER")
        register_lazy(Exporter, "notifications.integrations.exports.NOTIFICATIONS")
        register_lazy(Holding, "notifications.integrations.privacy.Notifications")
        register_lazy(PersonSection, *(f"notifications.admin.person.{name}" for name in ("REACH", "COMING", "HISTORY")))
        register_lazy(PersonAction, "notifications.admin.person.SEND")
        register_lazy(Dashboard, "notifications.admin.dashboard.DASHBOARD")
        register_lazy(SearchSource, "notifications.admin.search.MESSAGES")

        timing_changed.connect(replan_held)
        after_migrate(self, install_templates)
