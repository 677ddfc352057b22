const REFRESH_MS = 2000;

function keepFresh(activity) {
  function refresh() {
    // New content would drop the selection of someone who is copying a remedy.
    const selection = getSelection();
    const selecting = !selection.isCollapsed && activity.contains(selection.anchorNode);
    if (!document.hidden && !selecting) activity.dispatchEvent(new Event("refresh"));
  }
  setInterval(refresh, REFRESH_MS);
  document.addEventListener("visibilitychange", refresh);
}

function allowComparingTwo() {
  const form = document.getElementById("comparison");
  if (form) form.querySelector("button").disabled = form.querySelectorAll(":checked").length !== 2;
}

const activity = document.getElementById("activity");
if (activity) keepFresh(activity);
for (const event of ["change", "htmx:afterSwap", "pageshow"]) {
  addEventListener(event, allowComparingTwo);
}
