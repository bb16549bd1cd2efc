// A new schedule or deadline starts in its author's time zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;

function chooseZone(root) {
  const picker = root.querySelector("[data-browser-zone]")?.tomselect;
  if (picker?.options[zone]) picker.setValue(zone);
}

chooseZone(document);
document.addEventListener("htmx:afterSettle", ({ target }) => target.id === "modal" && chooseZone(target));
