// Shows each <time> in the reader's own time zone.
const short = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "short" });
const exact = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "medium" });
const long = new Intl.DateTimeFormat("en-GB", { dateStyle: "full", timeStyle: "long" });

function localise(root) {
  for (const time of root.querySelectorAll("time[datetime]")) {
    const moment = new Date(time.dateTime);
    time.textContent = ("seconds" in time.dataset ? exact : short).format(moment);
    time.title = long.format(moment);
  }
}

localise(document);
document.addEventListener("htmx:afterSwap", () => localise(document));
