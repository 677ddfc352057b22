"""Narrows the iOS scripts from five architectures to those that the recipe names."""

from builds.core import versions
from builds.plans.patching import MAKEFILE
from builds.plans.steps import Edit
from builds.recipes.recipe import Recipe

PROTOBUF_FOLDERS = {
    "arm64": "ios_arm64",
    "armv7": "ios_arm7",
    "armv7s": "ios_arm7s",
    "i386": "iossim_386",
    "x86_64": "iossim_x86_64",
}


def built(recipe: Recipe) -> tuple[str, ...]:
    """Those of the recipe, or else those that the release's scripts are known to build."""
    dropped = () if versions.within(recipe.tensorflow, "-1.4") else ("i386",)
    return recipe.ios_architectures or tuple(one for one in PROTOBUF_FOLDERS if one not in dropped)


def options(recipe: Recipe) -> tuple[str, ...]:
    """Of build_all_ios.sh, which has -a from 1.5, and hands on only its first word."""
    has_option = versions.at_least(recipe.tensorflow, "1.5")
    chosen = recipe.ios_architectures
    return ("-a", *chosen) if has_option and len(chosen) == 1 else ()


def edits(recipe: Recipe) -> list[Edit]:
    chosen = recipe.ios_architectures
    if not chosen or options(recipe):
        return []
    lists = {"compile_nsync.sh": "default_ios_arch"} if has_nsync(recipe) else {}
    removals = []
    if versions.at_least(recipe.tensorflow, "1.5"):
        lists |= dict.fromkeys(
            ("compile_ios_protobuf.sh", "compile_ios_tensorflow.sh"), "BUILD_TARGET"
        )
    elif unwanted := [name for name in PROTOBUF_FOLDERS if name not in chosen]:
        removals = _removals(unwanted)
    names = " ".join(chosen)
    return [
        *(
            _edit(f"Build only {names}", script, rf'^{variable}=".*"', f'{variable}="{names}"')
            for script, variable in lists.items()
        ),
        *removals,
    ]


def has_nsync(recipe: Recipe) -> bool:
    return versions.at_least(recipe.tensorflow, "1.4")


def _removals(unwanted: list[str]) -> list[Edit]:
    """Until 1.4 each script spells out a block for every architecture, and then joins them."""
    upper = "|".join(name.upper() for name in unwanted)
    folders = "|".join(PROTOBUF_FOLDERS[name] for name in unwanted)
    title, joining = f"Leave out {', '.join(unwanted)}", "Join only the other libraries"
    make = rf"^make .*\\\n.*IOS_ARCH=(?:{upper}) (?:.*\n)+?fi\n"
    configure = (
        r"^make distclean.*\n(?:(?!make install).*\n)*?"
        rf"--prefix=\S+/(?:{folders}) (?:.*\n)+?make install\n"
    )
    return [
        _edit(title, "compile_ios_tensorflow.sh", make),
        _edit(joining, "compile_ios_tensorflow.sh", rf"^\$\{{LIBDIR\}}/ios_(?:{upper})/.*\n"),
        _edit(title, "compile_ios_protobuf.sh", configure),
        _edit(joining, "compile_ios_protobuf.sh", rf"^\$\{{LIBDIR\}}/(?:{folders})/.*\n"),
    ]


def _edit(title: str, script: str, pattern: str, replacement: str = "") -> Edit:
    return Edit(
        title=f"{title} in {script}",
        stage="source",
        file=f"{MAKEFILE}/{script}",
        pattern=pattern,
        replacement=replacement,
        everywhere=True,
    )
