// Turns each select that console.forms.Picker renders into a list that can be searched.
async function fetchChoices(select, search) {
  const body = new URLSearchParams(new FormData(select.form));
  body.set("search", search);
  try {
    const headers = JSON.parse(document.body.getAttribute("hx-headers"));
    const response = await fetch(select.dataset.url, { method: "POST", body, headers });
    if (response.redirected) return { choices: [], problem: "Your login has expired. Reload the page." };
    return await response.json();
  } catch {
    return { choices: [], problem: "The list could not be loaded. Check that Splitdeck is running." };
  }
}

// The list is asked for whenever the picker gets the focus, so it always fits the form's other fields.
function fillFromServer(picker, select) {
  const note = Object.assign(document.createElement("div"), { className: "picker-note", role: "status" });
  picker.dropdown.append(note);
  let latest = 0;
  let timer;

  const stays = (_, value) => value === "" || picker.items.includes(value);
  const say = (text) => Object.assign(note, { textContent: text ?? "", hidden: !text });
  const fill = async () => {
    const turn = ++latest;
    const { choices, problem } = await fetchChoices(select, picker.inputValue());
    if (turn !== latest) return;
    picker.clearOptions(stays);
    picker.addOptions(choices);
    say(problem ?? (choices.length ? "" : picker.settings.create ? "Type a value." : "There is nothing to choose."));
    if (picker.isFocused) show();
  };
  const show = () => {
    picker.refreshOptions(false);
    picker.open();
  };

  picker.on("focus", () => {
    picker.clearOptions(stays);
    say("Loading…");
    show();
    fill();
  });
  picker.on("type", () => {
    if (!note.hidden) picker.open();
    if (!("searches" in select.dataset)) return;
    clearTimeout(timer);
    timer = setTimeout(fill, 250);
  });
  // An answer that comes after the choice must not open the list again.
  picker.on("item_add", () => {
    if (select.multiple) return;
    clearTimeout(timer);
    latest += 1;
    say("");
  });
}

function enhance(select) {
  const { placeholder, new: newLabel, url } = select.dataset;
  // Made outside the page, where Tom Select's look at its style cannot make the browser restyle a large form each time.
  const [place, outside] = [document.createComment(""), document.createDocumentFragment()];
  select.replaceWith(place);
  outside.append(select);
  const picker = new TomSelect(select, {
    placeholder,
    hidePlaceholder: true,
    maxOptions: 200,
    create: Boolean(newLabel),
    createOnBlur: true,
    addPrecedence: true, // Enter takes what was typed, not a longer name that happens to contain it
    allowEmptyOption: Boolean(select.querySelector('option[value=""]')?.text),
    delimiter: "\t", // a comma can be part of a member
    clearAfterSelect: true,
    refreshThrottle: 0,
    plugins: select.multiple ? ["remove_button"] : [],
    render: {
      option_create: ({ input }, escape) => `<div class="create">${escape(newLabel)} <b>${escape(input)}</b></div>`,
    },
  });
  place.replaceWith(outside);
  // The present value would stay marked, so that typing "amount" over "Amount" and pressing Enter changed nothing.
  picker.hook("after", "refreshOptions", () => {
    const typed = picker.dropdown_content.querySelector(".create");
    if (typed && picker.activeOption?.dataset.value === picker.getValue()) picker.setActiveOption(typed);
  });
  select.setAttribute("aria-hidden", "true"); // the picker speaks for it
  for (const name of ["aria-describedby", "aria-invalid"]) {
    if (select.hasAttribute(name)) picker.control_input.setAttribute(name, select.getAttribute(name));
  }
  if (url) fillFromServer(picker, select);
}

// Hundreds of pickers take seconds to make, so those marked "later" wait until they are about to be seen.
const nearing = new IntersectionObserver(
  (entries) => {
    for (const { target: select } of entries.filter((entry) => entry.isIntersecting)) {
      const hasFocus = select === document.activeElement;
      nearing.unobserve(select);
      enhance(select);
      if (hasFocus) select.tomselect.focus();
    }
  },
  { rootMargin: "300px" },
);

function enhanceAll() {
  for (const select of document.querySelectorAll("select[data-picker]:not(.tomselected)")) {
    if (select.dataset.picker === "later") nearing.observe(select);
    else enhance(select);
  }
}

enhanceAll();
document.addEventListener("htmx:afterSwap", enhanceAll);
document.addEventListener("htmx:beforeCleanupElement", (event) => event.target.tomselect?.destroy());
