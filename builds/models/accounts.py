"""People, their secrets, and what an admin has chosen for the whole site."""

import base64
import secrets

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.validators import UnicodeUsernameValidator
from django.db import models
from django.utils import timezone

WEBHOOK_SECRET_PREFIX = "whsec_"


class Role(models.TextChoices):
    """Each role may do all that the ones before it may."""

    VIEWER = "viewer"
    BUILDER = "builder"
    ADMIN = "admin"


class Scope(models.TextChoices):
    PIP = "pip", "Download wheels"
    READ = "read", "Read through the API, and download"
    API = "api", "Use the API with all my rights"
    WORKER = "worker", "Join as a worker"


class UserManager(BaseUserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username=(username or "").strip().lower())

    def create_user(
        self,
        username: str,
        *,
        role: str = Role.VIEWER,
        email: str = "",
        password: str | None = None,
    ) -> "User":
        user = User(username=username.lower(), role=role, email=email)
        user.set_password(password)
        user.save()
        return user


class User(AbstractBaseUser):
    username = models.CharField(
        max_length=150, unique=True, validators=[UnicodeUsernameValidator()]
    )
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.VIEWER)
    is_active = models.BooleanField(default=True)
    wants_email = models.BooleanField(default=True)

    objects = UserManager()

    USERNAME_FIELD = "username"

    def __str__(self) -> str:
        return self.username

    def has_role(self, role: str) -> bool:
        return Role.values.index(self.role) >= Role.values.index(role)

    @property
    def can_build(self) -> bool:
        return self.has_role(Role.BUILDER)

    @property
    def is_admin(self) -> bool:
        return self.has_role(Role.ADMIN)

    def can_manage(self, owner_id: int | None) -> bool:
        """Builders may change what is theirs, and admins anything."""
        return self.is_admin or (self.can_build and self.pk == owner_id)


class Token(models.Model):
    """Only the secret's hash is kept. A worker's token has no owner, so it outlasts its issuer."""

    owner = models.ForeignKey(User, models.CASCADE, null=True, related_name="tokens")
    name = models.CharField(max_length=100)
    scope = models.CharField(max_length=10, choices=Scope)
    digest = models.CharField(max_length=64, unique=True)
    seed = models.CharField(max_length=32, blank=True)  # see tokens.install_token
    managed = models.BooleanField(default=False)  # the server keeps it for its own workers
    created_at = models.DateTimeField(default=timezone.now)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name


class RecipeSecret(models.Model):
    """A credential that its owner wrote into a recipe, where a placeholder now stands for it."""

    owner = models.ForeignKey(User, models.CASCADE, related_name="recipe_secrets")
    placeholder = models.CharField(max_length=20)
    value = models.TextField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["placeholder", "owner"], name="secret_once")]

    def __str__(self) -> str:
        return self.placeholder


class SignInLink(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    made_by = models.ForeignKey(User, models.CASCADE, null=True, related_name="+")  # None: `up`
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"


class Invitation(models.Model):
    email = models.EmailField(blank=True)
    role = models.CharField(max_length=10, choices=Role, default=Role.BUILDER)
    invited_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invitation for {self.email or 'anyone with the link'}"


class SignInAttempt(models.Model):
    """In the database, so that the limit holds across processes and restarts."""

    username = models.CharField(max_length=150, db_index=True)
    address = models.CharField(max_length=64, db_index=True)
    at = models.DateTimeField(default=timezone.now, db_index=True)

    def __str__(self) -> str:
        return f"{self.username} from {self.address}"


def new_webhook_secret() -> str:
    return WEBHOOK_SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


class SiteSettings(models.Model):
    """A single row."""

    anonymous_downloads = models.BooleanField(default=False)
    webhook_url = models.CharField(max_length=1000, blank=True)
    webhook_secret = models.CharField(max_length=100, default=new_webhook_secret)

    def __str__(self) -> str:
        return "Site settings"

    @classmethod
    def current(cls) -> "SiteSettings":
        return cls.objects.filter(pk=1).first() or cls(pk=1)
