// Ticks lines, assigns a template by drag or by its button, and shows what is chosen in the detail area.
const byId = (id) => document.getElementById(id);
const boxesIn = (part) => [...(part?.querySelectorAll('[name="rows"]') ?? [])];
const ticked = () => boxesIn(byId("lines")).filter((box) => box.checked);

let lastTicked = null;
let dragged = null; // the template's id

function showTicks() {
  for (const every of document.querySelectorAll("[data-ticks]")) {
    const boxes = boxesIn(every.closest(every.dataset.ticks));
    every.checked = boxes.every((box) => box.checked);
    every.indeterminate = !every.checked && boxes.some((box) => box.checked);
  }
  const count = ticked().length;
  byId("ticked-count")?.replaceChildren(count ? `${count} ticked` : "");
}

function tick(box, isSpan) {
  const boxes = boxesIn(byId("lines"));
  let others = box.dataset.ticks ? boxesIn(box.closest(box.dataset.ticks)) : [];
  if (isSpan && boxes.includes(box) && boxes.includes(lastTicked)) {
    const ends = [boxes.indexOf(box), boxes.indexOf(lastTicked)];
    others = boxes.slice(Math.min(...ends), Math.max(...ends) + 1);
  }
  others.forEach((other) => (other.checked = box.checked));
  lastTicked = box;
  showTicks();
}

function assign(template, boxes) {
  const values = { template, rows: boxes.map((box) => box.value) };
  htmx.ajax("POST", byId("screen").dataset.assignUrl, { source: "#shelf", swap: "none", values });
}

// A ticked line stands for all that are ticked, and a heading for the lines under it.
function takers(element) {
  const line = dragged !== null && element.closest?.("#lines tr");
  if (!line) return [];
  const [box] = boxesIn(line);
  if (box) return box.checked ? ticked() : [box];
  return boxesIn(line.closest("tbody, table"));
}

function showTakers(boxes) {
  const lines = new Set(boxes.map((box) => box.closest("tr")));
  for (const line of document.querySelectorAll(".takes-drop")) line.classList.toggle("takes-drop", lines.has(line));
  lines.forEach((line) => line.classList.add("takes-drop"));
}

// The address keeps the filters, so that a reload or a change shows the same detail again.
function showDetail(link) {
  const address = new URL(location.href);
  ["dtp", "template"].forEach((name) => address.searchParams.delete(name));
  new URL(link.href).searchParams.forEach((value, name) => address.searchParams.set(name, value));
  history.replaceState(history.state, "", address);
  document.querySelector("#areas [aria-current]")?.removeAttribute("aria-current");
  link.closest("#lines tr, .dtp-template")?.setAttribute("aria-current", "true");
  htmx.ajax("GET", address.href, { source: "#areas", target: "#detail", swap: "outerHTML" }).then(enterDetail);
}

function enterDetail() {
  byId("detail").focus({ preventScroll: true });
  byId("detail").querySelector(".card-header").scrollIntoView({ block: "nearest" });
}

document.addEventListener("click", (event) => {
  const { target } = event;
  if (target.matches("#lines input")) tick(target, event.shiftKey);
  if (target.closest("[data-assign]")) assign(target.closest("[data-template]").dataset.template, ticked());
  const link = target.closest("[data-detail]");
  if (link && !(event.ctrlKey || event.metaKey)) {
    event.preventDefault();
    showDetail(link);
  }
});

document.addEventListener("dragstart", ({ target, dataTransfer }) => {
  dragged = target.dataset?.template ?? null;
  if (dragged === null) return;
  dataTransfer.effectAllowed = "copy";
  dataTransfer.setData("text/plain", target.querySelector("a").textContent);
});
for (const name of ["dragenter", "dragover"]) {
  document.addEventListener(name, (event) => {
    const boxes = takers(event.target);
    if (boxes.length) event.preventDefault();
    showTakers(boxes);
  });
}
document.addEventListener("drop", (event) => {
  const boxes = takers(event.target);
  if (!boxes.length) return;
  event.preventDefault();
  assign(dragged, boxes);
});
document.addEventListener("dragend", () => {
  dragged = null;
  showTakers([]);
});

// Once an action is done, its ticks go, so that the next Generate or Run is not limited to them unawares.
document.addEventListener("htmx:afterSettle", ({ detail }) => {
  if (detail.target?.id !== "screen") return;
  document.querySelectorAll(".page-content > .alert").forEach((notice) => notice.remove()); // of the page's loading
  ticked().forEach((box) => (box.checked = false));
  showTicks();
});
