from django.core.exceptions import PermissionDenied

from builds.models import Role, User


def change(person: User, by: User, *, role: Role | None, active: bool | None) -> None:
    """None leaves a thing as it is. Accounts are switched off, never deleted: builds name them."""
    if person.pk == by.pk:
        raise PermissionDenied(
            "Another admin must change your account, so that one always remains."
        )
    if role is not None:
        person.role = role
    if active is not None:
        person.is_active = active
    person.save(update_fields=["role", "is_active"])
