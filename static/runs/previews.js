// Fills each [data-preview] from its URL. A browser keeps six connections to a server, and slow sources must not
// take them all: Run would wait behind them.
const AT_ONCE = 4;
const loading = new Map();

async function fill(place, signal) {
  const response = await fetch(place.dataset.preview, { signal });
  if (response.redirected) place.textContent = "Your login has expired. Reload the page.";
  else if (response.ok) place.innerHTML = await response.text();
  else place.textContent = `The preview failed with error ${response.status}. The web server's log has the details.`;
}

function fillNext() {
  for (const [place, request] of loading) if (!place.isConnected) request.abort();
  for (const place of document.querySelectorAll("[data-preview]")) {
    if (loading.size >= AT_ONCE) return;
    if (loading.has(place)) continue;
    const request = new AbortController();
    loading.set(place, request);
    fill(place, request.signal)
      .catch(() => (place.textContent = "The preview could not be loaded. Check that Splitdeck is running."))
      .finally(() => {
        delete place.dataset.preview;
        loading.delete(place);
        fillNext();
      });
  }
}

document.addEventListener("htmx:afterSettle", fillNext);
document.addEventListener("hidden.bs.modal", fillNext);
