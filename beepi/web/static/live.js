const REFRESH_MS = 20000, WRONG_SECONDS = 120;

const { now, clock } = document.querySelector("#live").dataset;
document.querySelector("#wrong-clock").hidden = clock === "network" || Math.abs(now - Date.now() / 1000) < WRONG_SECONDS;

async function refresh() {
  if (document.hidden) return;
  const text = await fetch("/").then((response) => response.text()).catch(() => "");
  const fresh = new DOMParser().parseFromString(text, "text/html").querySelector("#live"), shown = document.querySelector("#live");
  shown.before(Object.assign(document.querySelector("#stale"), { hidden: !!fresh }));
  // Replacing what has the focus would throw a keyboard user back to the top.
  if (fresh && !shown.contains(document.activeElement)) shown.replaceWith(fresh);
}

setInterval(refresh, REFRESH_MS);
document.addEventListener("visibilitychange", refresh);
