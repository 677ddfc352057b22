"""Tags and filters that all pages share: {% load ui %}."""

from datetime import datetime

from django import template
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from builds.recipes import wording

register = template.Library()
register.filter(wording.duration)
register.filter(wording.recipe_title)
register.filter(wording.recipe_line)
register.filter(wording.recipe_facts)


@register.filter
def ago(moment: datetime | None) -> str:
    if moment is None:
        return "never"
    return format_html(
        '<time class="nowrap" datetime="{}" title="{}">{}</time>',
        moment.isoformat(timespec="seconds"),
        f"{moment:%Y-%m-%d %H:%M:%S %Z}",
        _age(moment),
    )


@register.filter
def ticks(text: str) -> str:
    """Shows what stands between backticks as code. All of it stays text."""
    parts = str(text).split("`")
    if len(parts) % 2 == 0:
        return format_html("{}", text)
    shown = (format_html("<code>{}</code>", p) if n % 2 else p for n, p in enumerate(parts))
    return format_html_join("", "{}", ((part,) for part in shown))


def _age(moment: datetime) -> str:
    age = timezone.now() - moment
    if age.days >= 30:
        return f"{moment.day} {moment:%b %Y}"
    for unit, seconds in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if age.total_seconds() >= seconds:
            return f"{age.total_seconds() // seconds:.0f} {unit} ago"
    return "just now"


@register.simple_tag(takes_context=True)
def nav_link(context: template.Context, name: str, label: str, rest: str = "") -> str:
    """A tab. The `rest` of its label is left out on a phone."""
    url = reverse(name)
    path = context["request"].path
    current = path == url or (url != "/" and path.startswith(url))
    return format_html(
        '<a href="{}"{}><span>{}<span class="hide-on-phone">{}</span></span></a>',
        url,
        " aria-current=page" if current else "",
        label,
        rest,
    )
