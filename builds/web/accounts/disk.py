"""Administration: what fills the disks, and how long it is kept."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.template.defaultfilters import capfirst, filesizeformat
from django.views.decorators.http import require_safe

from builds.accounts.access import role_required
from builds.core.disk import Policy, unpublished_policy
from builds.maintenance import retention
from builds.models import Role
from builds.web.overview.dashboard import worker_rows


@require_safe
@role_required(Role.ADMIN)
def show(request: HttpRequest) -> HttpResponse:
    use = retention.disk_use()
    kept = {
        "logs": capfirst(_limits(retention.log_policy())),
        "wheels": f"Published ones for good; others {_limits(unpublished_policy())}",
    }
    rows = [(kind, kept.get(kind, ""), size) for kind, size in use.by_kind.items()]
    context = {"use": use, "rows": rows, "workers": worker_rows([])}
    return render(request, "accounts/disk.html", context)


def _limits(policy: Policy) -> str:
    age = f"for {policy.days} days" if policy.days else ""
    size = f"up to {filesizeformat(policy.megabytes * 2**20)}" if policy.megabytes else ""
    return ", ".join(filter(None, (age, size))) or "for good"
