"""The limit on password guesses."""

from datetime import timedelta

from django.utils import timezone

from builds.models.accounts import SignInAttempt

WINDOW = timedelta(minutes=15)
# The limit for a name alone is the highest, so that one stranger cannot lock its owner out.
PER_NAME_AND_ADDRESS = 5
PER_ADDRESS = 20
PER_NAME = 50


def allow_attempt(username: str, address: str) -> bool:
    """Records the attempt before the password is checked, so that parallel guesses count too."""
    SignInAttempt.objects.filter(at__lt=timezone.now() - WINDOW).delete()
    attempt = SignInAttempt.objects.create(username=username, address=address[:64])
    by_name = SignInAttempt.objects.filter(username=username)
    allowed = (
        by_name.filter(address=attempt.address).count() <= PER_NAME_AND_ADDRESS
        and SignInAttempt.objects.filter(address=attempt.address).count() <= PER_ADDRESS
        and by_name.count() <= PER_NAME
    )
    if not allowed:
        attempt.delete()
    return allowed


def forget(username: str, address: str) -> None:
    SignInAttempt.objects.filter(username=username, address=address[:64]).delete()
