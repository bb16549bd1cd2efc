// When a swap removes the element that has the focus, the part that held it takes over.
// Otherwise the focus would fall to the top of the page, and out of an open dialog.
let holders = [];

document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (!detail.target.contains(document.activeElement)) return;
  holders = [];
  for (let each = document.activeElement; each !== document.body; each = each.parentElement) holders.push(each);
});

document.addEventListener("htmx:afterSettle", () => {
  const [lost, ...around] = holders.splice(0);
  if (!lost || lost.isConnected || document.activeElement !== document.body) return;
  const heirs = around.map((each) => (each.isConnected ? each : document.getElementById(each.id)));
  const heir = heirs.find((each) => each?.checkVisibility());
  if (!heir) return;
  if (heir.tabIndex < 0) heir.tabIndex = -1;
  heir.focus({ preventScroll: true });
});
