"""A reminder with the fields that Duebell's API has, stored plainly."""

import uuid

from django.conf import settings
from django.db import models


class Reminder(models.Model):
    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, editable=False)
    external_id = models.CharField(max_length=255, blank=True)
    title = models.CharField(max_length=500)
    description = models.TextField(blank=True)
    status = models.CharField(max_length=9, default="active")
    trigger_time = models.DateTimeField()
    next_trigger_time = models.DateTimeField(null=True, db_index=True)
    timezone = models.CharField(max_length=64, default="UTC")
    recurrence = models.CharField(max_length=1000, blank=True)
    exclude = models.JSONField(default=list)
    lead_times = models.JSONField(default=list)
    max_lateness_seconds = models.IntegerField(null=True)
    channels = models.JSONField(default=list)
    recipients = models.JSONField(default=list)
    category = models.CharField(max_length=64, default="reminders")
    priority = models.CharField(max_length=6, default="medium")
    template_name = models.CharField(max_length=100, blank=True)
    template_variables = models.JSONField(default=dict)
    repeat_minutes = models.IntegerField(null=True)
    repeat_limit = models.IntegerField(default=3)
    escalate_to_id = models.UUIDField(null=True)
    metadata = models.JSONField(default=dict)
    version = models.BigIntegerField(null=True)
    snoozed_until = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    last_fired_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    deleted_at = models.DateTimeField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        indexes = [models.Index(fields=["user", "-created_at"], name="stock_newest")]

    def __str__(self):
        return self.title
