// Browser notifications of the user's finished builds, from whichever page is open.

const POLL_MS = 15000;
const WANTED = "tfwizard-notify";
const SHOWN = "tfwizard-notified";

const possible = "Notification" in window && isSecureContext;
const isOn = () => possible && Notification.permission === "granted" && WANTED in localStorage;

async function showNews() {
  const address = document.body.dataset.finished;
  if (!address || !isOn()) return;
  // While the server is unreachable, the next poll tries again.
  const answer = await fetch(address, { redirect: "manual" }).catch(() => null);
  if (!answer?.ok) return;
  const { builds } = await answer.json();
  const shown = JSON.parse(localStorage[SHOWN] ?? "[]");
  localStorage[SHOWN] = JSON.stringify(builds.map((build) => build.id));
  for (const build of builds.filter(({ id }) => !shown.includes(id))) {
    // The tag makes one notification of those that several tabs raise at once.
    const note = new Notification(build.title, { body: build.body, tag: `build-${build.id}` });
    note.onclick = () => open(build.url);
  }
}

function offerSwitch(box, help) {
  box.checked = isOn();
  box.disabled = !possible;
  if (!possible) help.textContent = "Browsers allow this only over HTTPS or on localhost.";
  box.addEventListener("change", async () => {
    if (!box.checked) return localStorage.removeItem(WANTED);
    localStorage[WANTED] = "yes";
    await Notification.requestPermission();
    box.checked = isOn();
    if (!isOn()) help.textContent = "Allow notifications for this site in the browser's settings.";
  });
}

const box = document.getElementById("notify");
if (box) offerSwitch(box, document.getElementById("notify-help"));
showNews();
setInterval(showNews, POLL_MS);
