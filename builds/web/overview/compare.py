import re

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_safe

from builds.accounts.access import role_required
from builds.models import Build, Role
from builds.web.overview.comparison import compare


@require_safe
@role_required(Role.VIEWER)
def show(request: HttpRequest) -> HttpResponse:
    """Takes ?a=1&b=2, or the two boxes that were ticked in the history, older build first."""
    ticked = request.GET.getlist("build")[::-1]
    numbers = ticked or [request.GET.get("a", ""), request.GET.get("b", "")]
    if len(numbers) != 2 or not all(re.fullmatch("[0-9]{1,18}", number) for number in numbers):
        messages.info(request, "Tick two builds to compare them.")
        return redirect("overview:history")
    a, b = (get_object_or_404(Build, pk=number) for number in numbers)
    context = {"builds": (a, b), "sections": compare(a, b)}
    return render(request, "overview/compare.html", context)
