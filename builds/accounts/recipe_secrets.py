"""Where the credentials of submitted recipes are stored, and who may use each."""

from django.conf import settings

from builds.core.errors import BadInput
from builds.models import RecipeSecret, User
from builds.recipes import credentials
from builds.recipes.recipe import Recipe


def hidden(recipe: Recipe) -> Recipe:
    return credentials.Hider(settings.SECRET_KEY).recipe(recipe)


def store_secrets(recipe: Recipe, owner: User) -> Recipe:
    """The recipe as it may be stored and shown.

    Nobody but an admin may use another's credential, as a build could send it anywhere.
    """
    hider = credentials.Hider(settings.SECRET_KEY)
    recipe = hider.recipe(recipe)
    for placeholder, value in hider.found.items():
        RecipeSecret.objects.get_or_create(owner=owner, placeholder=placeholder, value=value)
    usable = RecipeSecret.objects.all() if owner.is_admin else owner.recipe_secrets.all()
    for placeholder in sorted(credentials.placeholders(recipe)):
        if not usable.filter(placeholder=placeholder).exists():
            raise BadInput(
                "hidden-credential",
                f"In this recipe, {placeholder} stands for a credential that is not yours.",
                "Put your own in its place.",
            )
    return recipe


def for_worker(recipe: Recipe) -> dict[str, str]:
    rows = RecipeSecret.objects.filter(placeholder__in=credentials.placeholders(recipe))
    return dict(rows.values_list("placeholder", "value"))
