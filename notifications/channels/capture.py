from notifications.channels.base import Message, Transport


class Capture(Transport):
    """Accepts everything and sends nothing. The demo uses it, and shows each message in the admin."""

    def send(self, message: Message) -> str:
        return ""
