import json
import re
from collections import defaultdict

from builds.web.api.openapi import Description
from builds.web.api.urls import api


def test_every_reference_resolves_and_every_operation_states_its_access(client):
    description = client.get("/api/v1/openapi.json").json()
    named = set(re.findall(r'"#/components/schemas/(\w+)"', json.dumps(description)))
    assert "Problem" in named and named <= set(description["components"]["schemas"])
    submit = description["paths"]["/api/v1/builds"]["post"]
    assert (submit["x-role"], submit["x-scope"]) == ("builder", "api")
    assert {"200", "201", "400", "401", "403", "422"} <= set(submit["responses"])


def test_no_two_schemas_share_a_name(monkeypatch):
    """Ninja would keep only the last, and describe the other wrongly."""
    shapes, add = defaultdict(set), Description.add_schema_definitions

    def note(self, definitions):
        for name, schema in definitions.items():
            shapes[name].add(tuple(sorted(schema.get("properties", ()))))
        add(self, definitions)

    monkeypatch.setattr(Description, "add_schema_definitions", note)
    Description(api, "/")
    assert shapes and not [name for name, found in shapes.items() if len(found) > 1]


def test_the_reference_page_lists_operations_with_their_inputs(viewer_client):
    page = viewer_client.get("/api/v1/").text
    assert "/api/v1/builds/{pk}/cancel" in page and "<code>licence_accepted</code>" in page
