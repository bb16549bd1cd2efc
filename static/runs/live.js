// Keeps pages up to date. hx-swap="morph" changes only what differs, so focus, scroll and selections stay.
const keeping = {
  callbacks: {
    // A form that is in use may hold text that has not been sent yet, or an open list.
    // The server may send a part that has not changed as an empty element with `data-unchanged`.
    beforeNodeMorphed: (node, sent) =>
      !sent.hasAttribute?.("data-unchanged") &&
      !(node.matches?.("form, input, select, textarea") && node.contains(document.activeElement)),
    beforeAttributeUpdated: (name) => name !== "open", // the reader decides which <details> are open
  },
};

htmx.defineExtension("morph", {
  isInlineSwap: (style) => style === "morph",
  handleSwap: (style, target, fragment) =>
    style === "morph" && Idiomorph.morph(target, fragment.firstElementChild, keeping),
});

const askedAt = new WeakMap();

document.addEventListener("htmx:beforeRequest", (event) => {
  if (!event.target.matches("[data-poll]")) return;
  if (document.hidden) event.preventDefault();
  askedAt.set(event.detail.xhr, location.href);
});

// The reader has moved to another tab, page or filter since this poll was sent.
document.addEventListener("htmx:beforeSwap", ({ detail }) => {
  if (askedAt.has(detail.xhr) && askedAt.get(detail.xhr) !== location.href) detail.shouldSwap = false;
});

for (const field of document.querySelectorAll("[data-time-zone]")) {
  field.value ||= Intl.DateTimeFormat().resolvedOptions().timeZone;
}
