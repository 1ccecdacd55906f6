// Every page also works without this.

for (const form of document.querySelectorAll("form.drop")) {
  const input = form.querySelector("input");
  const button = form.querySelector("button");
  const checkSize = () => {
    const isTooLarge = input.files[0]?.size > Number(form.dataset.maxBytes);
    input.setCustomValidity(isTooLarge ? form.dataset.tooLarge : "");
  };
  input.onchange = checkSize;
  form.onsubmit = () => { button.disabled = true; }; // a double click would be two attempts
  addEventListener("pageshow", () => { button.disabled = false; });
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => event.preventDefault()); // a miss must not open the file
  form.ondragover = () => form.classList.add("over");
  form.ondragleave = () => form.classList.remove("over");
  form.ondrop = (event) => {
    form.classList.remove("over");
    if (button.disabled) return;
    input.files = event.dataTransfer.files;
    checkSize();
    if (input.files.length > 1) input.setCustomValidity("Hand in one file: a notebook or a zip.");
    form.requestSubmit();
  };
}

{% include "rubric.js" %}

const marking = document.querySelector("form.marking");
if (marking) {
  const card = document.getElementById(marking.dataset.card);
  if (card) scrollTo(0, card.offsetTop + Math.min(card.offsetHeight, 150) - marking.getBoundingClientRect().top + 40);
  marking.elements.points?.focus({ preventScroll: true });
  marking.elements.points?.select();
  marking.elements.comment?.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
    event.preventDefault();
    marking.requestSubmit();
  });
}

for (const text of document.querySelectorAll("pre.paste, pre.secret")) {
  const button = Object.assign(document.createElement("button"), { type: "button", className: "copy small", textContent: "Copy" });
  button.onclick = () => {
    getSelection().selectAllChildren(text);
    // `navigator.clipboard` exists only over HTTPS and on localhost.
    button.textContent = document.execCommand("copy") ? "Copied" : "Press Ctrl+C";
  };
  text.after(button);
}

// This page as the service has it now, or null if it has not changed or does not come.
async function fetchPage(query = "") {
  const response = await fetch(location.pathname + query).catch(() => null);
  if (response?.status !== 200) return null;
  return new DOMParser().parseFromString(await response.text().catch(() => ""), "text/html");
}

// Replaces one part with that of `page`, and leaves its folds open or shut as the reader had them.
function update(id, page) {
  const part = document.getElementById(id);
  const fresh = page?.getElementById(id);
  if (!fresh) return;
  const isOpen = new Map([...part.querySelectorAll("details")].map((fold) => [fold.dataset.key, fold.open]));
  for (const fold of fresh.querySelectorAll("details")) fold.open = isOpen.get(fold.dataset.key) ?? fold.open;
  part.replaceWith(fresh);
}

async function keepClassUpToDate() {
  const page = document.hidden ? null : await fetchPage(`?since=${document.getElementById("live").dataset.version}`);
  update("faults", page);
  update("live", page);
  update("requests", page);
  const rules = document.getElementById("rules");
  const isEdited = (name) => rules[name].value !== rules[`was_${name}`].value;
  if (rules && !["stage", "counts", "max_attempts", "in_groups"].some(isEdited) && !rules.contains(document.activeElement)) update("rules", page);
  setTimeout(keepClassUpToDate, 2000);
}
if (document.getElementById("live")) setTimeout(keepClassUpToDate, 2000);

// A page that is open when the deadline passes has to say what lateness costs from then on.
function watchTerms(id) {
  const seconds = Number(document.getElementById(id).dataset.outdatedIn);
  if (!seconds) return;
  const outdatedAt = Date.now() + 1000 * seconds; // a long timer would stand still while a laptop sleeps
  const check = async () => {
    const page = Date.now() >= outdatedAt ? await fetchPage() : null;
    if (!page) return setTimeout(check, 2000);
    update(id, page);
    watchTerms(id);
  };
  check();
}
for (const terms of document.querySelectorAll("[data-outdated-in]")) watchTerms(terms.id);
