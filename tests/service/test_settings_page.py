"""Holds docs/settings.md to the code."""

import ast
import re

from tests.service.composed import CHECKOUT


def settings_in_code():
    """Each name, with its default where that is a constant."""
    found = {}
    for file in [*CHECKOUT.glob("builds/**/*.py"), *CHECKOUT.glob("tfwizard/**/*.py")]:
        for call in ast.walk(ast.parse(file.read_text())):
            match call:
                case ast.Call(
                    func=ast.Name("setting" | "number" | "choice" | "switch"),
                    args=[ast.Constant(name), *rest],
                ):
                    is_constant = rest and isinstance(rest[0], ast.Constant)
                    found[name] = rest[0].value if is_constant else found.get(name)
                case ast.Call(func=ast.Attribute(ast.Name("Policy"), "of"), args=[name]):
                    for unit, keyword in zip(("DAYS", "MB"), call.keywords, strict=True):
                        found[f"KEEP_{name.value}_{unit}"] = keyword.value.value
    return found


def test_the_page_lists_every_setting_with_its_default():
    page = (CHECKOUT / "docs/settings.md").read_text()
    listed = dict(re.findall(r"(?m)^\| `TFWIZARD_(\w+)` \|([^|]*)\|", page))
    in_code = settings_in_code()
    assert set(listed) == set(in_code)
    for name, default in in_code.items():
        assert default is None or listed[name].strip(" `") == str(default), name
