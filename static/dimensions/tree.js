// A dimension's tree. It asks for a parent's children when that is opened, a page at a time.
// It sends "member-selected" as the selection moves, and "member-chosen" on Enter or a double click.
const ITEM = "[role=treeitem][tabindex]";

class MemberTree extends HTMLElement {
  #open = new Set(); // names, so that they open again when the tree is read anew
  #selectedId = null;
  #turn = 0;

  connectedCallback() {
    this.search = this.querySelector("input");
    this.root = this.querySelector("[role=tree]");
    let timer;
    this.search.addEventListener("input", () => {
      clearTimeout(timer);
      timer = setTimeout(() => this.reload(), 200);
    });
    this.search.addEventListener("keydown", (event) => {
      if (event.key !== "ArrowDown" && event.key !== "Enter") return;
      event.preventDefault();
      this.#select(this.root.querySelector(ITEM));
    });
    this.root.addEventListener("click", (event) => this.#onClick(event));
    this.root.addEventListener("dblclick", ({ target }) => target.matches(".tree-toggle") || this.#choose(target.closest(ITEM)));
    this.root.addEventListener("keydown", (event) => this.#onKey(event));
    this.reload();
  }

  get selected() {
    return this.root.querySelector("[aria-selected=true]");
  }

  async reload(selectedId = this.#selectedId, opening = []) {
    const turn = ++this.#turn;
    this.#selectedId = selectedId && String(selectedId);
    opening.forEach((name) => this.#open.add(name));
    const items = await this.#read({ q: this.search.value });
    if (turn !== this.#turn) return;
    this.root.replaceChildren(...items);
    this.root.querySelector(ITEM)?.setAttribute("tabindex", "0");
    this.#restore(items);
  }

  async #read(query) {
    const holder = document.createElement("template");
    try {
      const response = await fetch(`${this.dataset.url}?${new URLSearchParams(query)}`);
      if (!response.ok || response.redirected) throw new Error();
      holder.innerHTML = await response.text();
      return [...holder.content.children];
    } catch {
      const textContent = "The members could not be loaded. Reload the page.";
      return [Object.assign(document.createElement("li"), { className: "tree-empty", role: "alert", textContent })];
    }
  }

  #restore(items) {
    for (const item of items) {
      if (item.dataset.id === this.#selectedId) this.#mark(item);
      if (!this.search.value && this.#open.has(item.dataset.name)) this.#expand(item);
    }
  }

  async #expand(item) {
    if (item.ariaExpanded !== "false") return;
    item.ariaExpanded = "true";
    this.#open.add(item.dataset.name);
    const group = item.appendChild(Object.assign(document.createElement("ul"), { role: "group" }));
    const items = await this.#read({ parent: item.dataset.name });
    if (!group.isConnected) return;
    group.append(...items);
    this.#restore(items);
  }

  #collapse(item) {
    item.ariaExpanded = "false";
    this.#open.delete(item.dataset.name);
    item.querySelector("[role=group]").remove();
  }

  async #showMore(item) {
    if (item.ariaBusy) return;
    item.ariaBusy = "true";
    const parent = item.parentElement.closest(ITEM);
    const query = parent ? { parent: parent.dataset.name } : { q: this.search.value };
    const items = await this.#read({ ...query, after: item.dataset.after });
    if (!item.isConnected) return;
    item.replaceWith(...items);
    this.#select(items[0]);
    this.#restore(items);
  }

  #mark(item) {
    this.selected?.setAttribute("aria-selected", "false");
    this.root.querySelector('[tabindex="0"]')?.setAttribute("tabindex", "-1");
    Object.assign(item, { ariaSelected: String("id" in item.dataset), tabIndex: 0 });
    item.firstElementChild.scrollIntoView({ block: "nearest" });
  }

  #select(item) {
    if (!item?.matches(ITEM)) return;
    this.#mark(item);
    item.focus({ preventScroll: true });
    this.#selectedId = item.dataset.id;
    if (item.dataset.id) item.dispatchEvent(new Event("member-selected", { bubbles: true }));
  }

  #choose(item) {
    if (item?.dataset.id) item.dispatchEvent(new Event("member-chosen", { bubbles: true }));
    else if (item) this.#showMore(item);
  }

  #onClick({ target }) {
    const item = target.closest(".tree-row")?.parentElement;
    if (!item) return;
    this.#select(item);
    if (item.dataset.after) this.#showMore(item);
    else if (item.ariaExpanded === "true" && target.matches(".tree-toggle")) this.#collapse(item);
    else this.#expand(item);
  }

  #onKey(event) {
    const item = event.target.closest(ITEM);
    const items = [...this.root.querySelectorAll(ITEM)];
    const at = items.indexOf(item);
    const isOpen = item?.ariaExpanded === "true";
    const action = {
      ArrowDown: () => this.#select(items[at + 1]),
      ArrowUp: () => (at ? this.#select(items[at - 1]) : this.search.focus()),
      ArrowRight: () => (isOpen ? this.#select(item.querySelector(ITEM)) : this.#expand(item)),
      ArrowLeft: () => (isOpen ? this.#collapse(item) : this.#select(item.parentElement.closest(ITEM))),
      Home: () => this.#select(items[0]),
      End: () => this.#select(items.at(-1)),
      " ": () => this.#select(item),
      Enter: () => (this.#select(item), this.#choose(item)),
    }[event.key];
    if (!item || !action || event.altKey || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    action();
  }
}

customElements.define("member-tree", MemberTree);
