import re
import secrets
from collections.abc import Callable
from ipaddress import ip_address, ip_network

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from core.logs import request_id

Handler = Callable[[HttpRequest], HttpResponseBase]

CALLERS_REQUEST_ID = re.compile(r"[\w.-]{8,64}", re.ASCII)


def request_context(get_response: Handler) -> Handler:
    """Give each request an id, and believe forwarding headers only from TRUSTED_PROXIES."""
    proxies = [ip_network(proxy, strict=False) for proxy in settings.TRUSTED_PROXIES]

    def is_proxy(address: str) -> bool:
        try:
            return any(ip_address(address) in network for network in proxies)
        except ValueError:
            return False

    def middleware(request: HttpRequest) -> HttpResponseBase:
        meta = request.META
        if not is_proxy(meta.get("REMOTE_ADDR", "")):
            meta.pop("HTTP_X_FORWARDED_PROTO", None)
        elif forwarded := meta.get("HTTP_X_FORWARDED_FOR"):
            # Each proxy adds its caller on the right. Anything left of the first stranger is that stranger's claim.
            hops = [hop.strip() for hop in forwarded.split(",")]
            meta["REMOTE_ADDR"] = next((hop for hop in reversed(hops) if not is_proxy(hop)), hops[0])[:64]
        given = meta.get("HTTP_X_REQUEST_ID", "")
        current = given if CALLERS_REQUEST_ID.fullmatch(given) else secrets.token_hex(12)
        token = request_id.set(current)
        try:
            response = get_response(request)
        finally:
            request_id.reset(token)
        response["X-Request-ID"] = current
        return response

    return middleware
