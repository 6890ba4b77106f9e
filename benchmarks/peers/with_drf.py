"""A stock ModelViewSet with simplejwt, on gunicorn with no middleware, kept connections and prepared statements."""

import os
import sys

import django
from django.core.management import call_command

os.environ["DJANGO_SETTINGS_MODULE"] = "settings"
django.setup()

from django.contrib.auth.models import User  # noqa: E402
from rest_framework_simplejwt.tokens import AccessToken  # noqa: E402

call_command("migrate", "auth", verbosity=0)
call_command("migrate", run_syncdb=True, verbosity=0)
print(AccessToken.for_user(User.objects.get_or_create(username="user")[0]), flush=True)
application = "django.core.wsgi:get_wsgi_application()"
os.execv(sys.executable, [sys.executable, "-m", "gunicorn", "--log-level=error", *sys.argv[1:], application])
