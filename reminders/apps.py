from django.apps import AppConfig

from core.registry import register, register_lazy


class RemindersConfig(AppConfig):
    name = "reminders"

    def ready(self) -> None:
        from accounts import signals
        from accounts.auth.scopes import Scope
        from accounts.cover.responsibilities import Responsibility
        from accounts.hours.replanning import Replanner
        from accounts.person_page import PersonAction
        from accounts.preferences.mutes import Mutable
        from accounts.privacy.holdings import Holding
        from accounts.services.categories import CategoryUse
        from accounts.services.groups import GroupUse
        from core.admin.dashboard import Dashboard
        from core.admin.search import SearchSource
        from core.archive.kinds import Kind
        from core.jobs.celery_tasks import register_duties
        from core.transfer.exports import Exporter
        from core.transfer.imports import Importer
        from notifications.explain.agenda import DateSource
        from notifications.explain.upcoming import AgendaSource
        from notifications.outbox.groups import Personaliser
        from notifications.outbox.outcomes import status_changed
        from notifications.outbox.stopping import StoppedSources
        from notifications.signals import text_received
        from notifications.templating.references import TemplateUse
        from notifications.webhooks.events import EventTypes
        from reminders import selectors, tasks, wording
        from reminders.appointments import entries, replies
        from reminders.appointments.wording import TEMPLATES as APPOINTMENT_TEMPLATES
        from reminders.integrations import agenda, dates, events, monitoring
        from reminders.scheduling import messages
        from reminders.scheduling.rechecking import recheck_reminders_of
        from reminders.services import replanning
        from reminders.services.cancelling import awaiting_cancellation
        from reminders.services.user_changes import cancel_all_of, count_in_zone, move_to_zone

        register_duties(*tasks.DUTIES)
        register(
            Replanner("reminders", replanning.replan_batch),
            monitoring.MONITOR,
            *wording.TEMPLATES,
            *APPOINTMENT_TEMPLATES,
            EventTypes("reminder", events.NAMES),
            DateSource(Scope.REMINDER_READ, dates.occurrences, entries=entries.for_feed),
            AgendaSource(Scope.REMINDER_READ, agenda.reminders_ahead),
            CategoryUse("reminders", selectors.any_in_category),
            GroupUse(Scope.REMINDER_READ, "reminders", lambda key: selectors.naming_groups([key])),
            Personaliser(messages.SOURCE, messages.finish_escalation),
            StoppedSources(messages.SOURCE, awaiting_cancellation),
            Mutable("reminder", lambda actor: selectors.visible_reminders(actor, Scope.REMINDER_READ)),
            PersonAction(40, Scope.LEASE_READ, "Calendar", "admin:calendar"),
            PersonAction(20, Scope.REMINDER_WRITE, "Add a reminder", "admin:reminders_reminder_add"),
            TemplateUse("reminders", selectors.unfinished_reminders, ["template_name"]),
        )
        register_lazy(Responsibility, "reminders.services.hand_over.ESCALATIONS")
        register_lazy(Kind, "reminders.integrations.archive.Reminders", "reminders.integrations.archive.Occurrences")
        register_lazy(Importer, "reminders.integrations.imports.importer.ReminderImporter")
        register_lazy(Importer, "reminders.calendars.importer.CalendarImporter")
        register_lazy(Exporter, "reminders.integrations.exports.REMINDERS")
        register_lazy(Holding, "reminders.integrations.privacy.Reminders")
        register_lazy(Holding, "reminders.integrations.subscriptions.Subscriptions")
        register_lazy(Dashboard, "reminders.admin.dashboard.DASHBOARD")
        register_lazy(SearchSource, "reminders.admin.search.REMINDERS")

        signals.users_deleted.connect(cancel_all_of)
        signals.hours_changed.connect(replanning.replan_for_users)
        signals.members_joined.connect(replanning.replan_for_group)
        signals.zone_moved.connect(move_to_zone)
        signals.counting_reminders.connect(count_in_zone)
        status_changed.connect(recheck_reminders_of)
        text_received.connect(replies.take_reply)
