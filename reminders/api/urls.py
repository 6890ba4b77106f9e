from core.api.views import routes
from reminders.api.views import ReminderViewSet

urlpatterns = routes(reminders=ReminderViewSet)
