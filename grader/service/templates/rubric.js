// The keys, the running total and the reusable comments of the page that marks one answer.
const rubric = document.querySelector("form.rubric");
if (rubric) {
  const { adjustment, comment, new_text, stay } = rubric.elements;
  const items = [...rubric.querySelectorAll(".item input")];
  const editor = rubric.querySelector(".editor");
  const used = rubric.querySelector(".used");

  const showTotal = () => {
    const ticked = items.filter((item) => item.checked);
    const sum = ticked.reduce((total, item) => total + Number(item.dataset.points), Number(adjustment.value));
    const total = Math.min(Math.max(0, sum), Number(rubric.dataset.most));
    rubric.querySelector("output").value = ticked.length || adjustment.value ? Number(total.toFixed(4)) : "–";
  };
  rubric.addEventListener("input", showTotal);
  showTotal();

  // The line that is being typed narrows the comments on offer, and a chosen one completes it.
  const offer = () => {
    const typed = comment.value.split("\n").pop().toLowerCase();
    const matches = (button) => button.textContent.toLowerCase().includes(typed);
    const buttons = [...used.children];
    const narrows = buttons.some((button) => matches(button) && button.textContent.length > typed.length);
    for (const button of buttons) button.style.display = !narrows || matches(button) ? "" : "none";
    return narrows;
  };
  if (used) {
    used.hidden = false;
    comment.addEventListener("input", offer);
    for (const button of used.children) button.onclick = () => {
      const lines = comment.value.split("\n");
      if (button.textContent.toLowerCase().includes(lines.at(-1).toLowerCase())) lines.pop();
      comment.value = [...lines, button.textContent].join("\n");
      offer();
      comment.focus();
    };
  }

  const actions = {
    p: () => adjustment.select(),
    c: () => comment.focus(),
    a: () => { editor.open = true; new_text.focus(); },
    b: () => rubric.querySelector("a[rel=prev]")?.click(),
    s: () => rubric.querySelector("a[rel=next]").click(),
  };
  addEventListener("keydown", (event) => {
    const { target, key } = event;
    const neighbour = event.altKey && { ArrowUp: "above", ArrowDown: "below" }[key];
    if (neighbour) document.querySelector(`.answer > nav > #${neighbour}`)?.click();
    if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
    // The points take no letters, so those keep their actions there.
    const isTyping = target.matches("textarea, input:not([type=checkbox])") && !(target === adjustment && /^[a-z]$/i.test(key));
    const digit = /^(?:Digit|Numpad)(\d)$/.exec(event.code)?.[1]; // by place, as some layouts need Shift
    if (key === "Enter" && !event.shiftKey && !target.matches("a, button, summary")) {
      if (!event.repeat) rubric.requestSubmit(editor.contains(target) ? stay : null);
    } else if (key === "Escape") target.blur();
    else if (isTyping) return;
    else if (digit && target !== adjustment) items[(Number(digit) + 9) % 10]?.click();
    else if (key.toLowerCase() in actions) actions[key.toLowerCase()]();
    else return;
    event.preventDefault();
  });

  // A second Enter would send the form again, and be taken for another marker's change.
  let isSent = false;
  rubric.onsubmit = () => !isSent && (isSent = true);
  addEventListener("pageshow", () => { isSent = false; });

  document.querySelector(".likely")?.scrollIntoView({ block: "center" });
  if (!items.length) adjustment.select();
}
