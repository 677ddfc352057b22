import pytest

from builds.recipes.resolve import resolve
from tests.web.wizard.tab import Tab


@pytest.fixture
def wizard(builder, builder_client):
    """A tab on one page of a new draft. Keywords are those of a recipe file."""
    from builds.web.wizard import answers, drafts

    def open_at(page="release", target=None, **data):
        recipe = resolve({"tensorflow": "2.14.1"} | data)
        draft = drafts.begin(builder, answers.of_recipe(recipe), "a test", target=target)
        return Tab(builder_client, f"/new/{draft.pk}/{page}/")

    return open_at
