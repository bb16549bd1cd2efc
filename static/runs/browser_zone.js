// A new schedule starts in its author's time zone.
const zone = Intl.DateTimeFormat().resolvedOptions().timeZone;
const picker = document.querySelector("[data-browser-zone]")?.tomselect;
if (picker?.options[zone]) picker.setValue(zone);
