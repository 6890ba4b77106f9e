"""Pages behind signed links. GET and HEAD only ask, because mail scanners follow links."""

from collections.abc import Callable
from functools import wraps

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.translation import gettext
from django.views.decorators.cache import never_cache
from django.views.decorators.csrf import csrf_exempt
from django.views.decorators.http import require_http_methods

from core.crypto.links import unsign
from core.db.deadlocks import retry_deadlock
from core.errors import NotFound, Problem
from core.language.speaking import switchable
from core.language.tags import wording_locale

Page = Callable[[HttpRequest, list[str]], HttpResponse]


def signed_page(purpose: str) -> Callable[[Page], Callable[..., HttpResponse]]:
    """Serve a page to whoever holds its link, and hand it the signed values. A POST is one transaction.

    The signature is the credential, so there is no cookie and no CSRF check. The page is in the browser's language
    until it has found its reader.
    """

    def decorate(page: Page) -> Callable[..., HttpResponse]:
        @csrf_exempt
        @never_cache
        @require_http_methods(["GET", "HEAD", "POST"])
        @wraps(page)
        def view(request: HttpRequest, token: str) -> HttpResponse:
            with switchable(browser_locale(request)):
                try:
                    if (values := unsign(purpose, token)) is None:
                        raise NotFound("No such link.")
                    serve = transaction.atomic(page) if request.method == "POST" else page
                    response = retry_deadlock(lambda: serve(request, values))
                except NotFound:
                    text = gettext("It is incomplete, or what it was for is gone.")
                    response = say(request, gettext("This link does not work"), text, 404)
                except Problem as problem:
                    response = say(request, gettext("Nothing was changed"), problem.message, problem.status)
            response["Referrer-Policy"] = "no-referrer"
            return response

        return view

    return decorate


def browser_locale(request: HttpRequest) -> str:
    """The first of the browser's languages that Duebell speaks. Browsers list them in order of preference."""
    wanted = request.headers.get("Accept-Language", "")[:200].lower().split(",")
    return wording_locale(*(each.partition(";")[0].strip().partition("-")[0] for each in wanted))


def visitor_locale(request: HttpRequest) -> str:
    """The locale of an error page. The admin stays English."""
    return "" if request.path.startswith("/admin/") else browser_locale(request)


def ask(request: HttpRequest, title: str, text: str, button: str) -> HttpResponse:
    return render(request, "public/form.html", {"title": title, "text": text, "button": button})


def say(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    return render(request, "public/message.html", {"title": title, "text": text}, status=status)
