"""Email and webhook notices of finished builds."""

from builds.notifications.outbox import deliver_soon

__all__ = ["deliver_soon"]
