from rest_framework import pagination, routers, serializers, viewsets

from stock.models import Reminder


class ReminderSerializer(serializers.ModelSerializer):
    class Meta:
        model = Reminder
        fields = [field.name for field in Reminder._meta.fields]


class Newest(pagination.CursorPagination):
    ordering = "-created_at"
    page_size = 20


class ReminderViewSet(viewsets.ModelViewSet):
    serializer_class = ReminderSerializer
    pagination_class = Newest

    def get_queryset(self):
        return Reminder.objects.filter(user=self.request.user)

    def perform_create(self, serializer):
        serializer.save(user=self.request.user)


router = routers.SimpleRouter(trailing_slash=False)
router.register("api/v1/reminders", ReminderViewSet, basename="reminders")
urlpatterns = router.urls
