// All cards share one menu, which lies outside the board so that a reload leaves it open.
const menu = document.getElementById("card-menu");
let opener = null;

document.addEventListener("htmx:beforeRequest", ({ target }) => {
  if (target.matches('[popovertarget="card-menu"]')) {
    opener = target;
    menu.replaceChildren();
  } else if (menu.contains(target)) {
    menu.hidePopover();
    opener.focus();
  }
});

document.addEventListener("htmx:afterSettle", ({ target }) => {
  if (target !== menu) return;
  menu.togglePopover(true); // a click on another card's button has just closed it
  const { right, top, bottom } = opener.getBoundingClientRect();
  const fitsBelow = bottom + menu.offsetHeight < innerHeight;
  menu.style.left = `${Math.max(0, right - menu.offsetWidth)}px`;
  menu.style.top = `${fitsBelow ? bottom : top - menu.offsetHeight}px`;
  menu.firstElementChild.focus({ preventScroll: true });
});

// A second click on the same button only closes it.
document.addEventListener("htmx:confirm", (event) => {
  if (event.target === opener && menu.matches(":popover-open")) event.preventDefault();
});

menu.addEventListener("keydown", (event) => {
  const next = { ArrowDown: event.target.nextElementSibling, ArrowUp: event.target.previousElementSibling };
  if (!(event.key in next)) return;
  event.preventDefault();
  next[event.key]?.focus();
});

// The dialog that an item opened has nowhere to give the focus back to.
document.addEventListener("hidden.bs.modal", () => document.activeElement === document.body && opener?.focus());
addEventListener("wheel", () => menu.togglePopover(false), { passive: true });
