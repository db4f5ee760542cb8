// Pickers, the theme, tooltips, and the keyboard in heatmaps.

const one = (selector, within = document) => within.querySelector(selector);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

function pick(group, index) {
  for (const panel of all(`[data-panel="${group}"]`)) panel.hidden = panel.dataset.index !== index;
  for (const control of all(`[data-pick="${group}"]`)) {
    if (control.matches("select")) control.value = index;
    else control.setAttribute("aria-pressed", control.value === index);
  }
}

for (const control of all("[data-pick]")) {
  control.addEventListener(control.matches("select") ? "change" : "click", () => {
    // Panels further up change height too, and the control must stay under the pointer.
    const before = control.getBoundingClientRect().top;
    pick(control.dataset.pick, control.value);
    scrollBy(0, control.getBoundingClientRect().top - before);
  });
}

one("#theme").addEventListener("click", () => {
  const style = document.documentElement.style;
  const isDark = style.colorScheme
    ? style.colorScheme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  style.colorScheme = isDark ? "light" : "dark";
});

// In a notebook's frame, following a link to a section would load the notebook into the frame.
for (const link of self === top ? [] : all('a[href^="#"]')) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    one(link.getAttribute("href")).scrollIntoView();
  });
}

// A figure's own titles would show late, and never for the keyboard.
for (const title of all("svg title")) {
  title.parentNode.dataset.tip = title.textContent;
  title.parentNode.setAttribute("aria-label", title.textContent);
  title.remove();
}

function showTip(target, x, y) {
  const tip = one("#tip");
  const source = target.closest?.("[data-tip]");
  tip.hidden = !source;
  if (!source) return;
  tip.textContent = source.dataset.tip;
  tip.style.left = "0";
  const fitsBelow = y + 18 + tip.offsetHeight < innerHeight;
  tip.style.top = `${fitsBelow ? y + 18 : y - 10 - tip.offsetHeight}px`;
  tip.style.left = `${Math.max(4, Math.min(x + 12, innerWidth - tip.offsetWidth - 20))}px`;
}

addEventListener("pointermove", (event) => showTip(event.target, event.clientX, event.clientY));
addEventListener("wheel", () => showTip(document), { passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && showTip(document));
addEventListener("focusin", ({ target }) => {
  const { right, bottom } = target.getBoundingClientRect();
  showTip(target, right - 12, bottom - 12);
});

// A heatmap is one stop for Tab, and the arrows move within it.
for (const figure of all("svg:has(.cell)")) {
  const cells = all(".cell", figure);
  const place = (cell) => cell.dataset.at.split(" ").map(Number);
  for (const [at, cell] of cells.entries()) {
    cell.setAttribute("role", cell.dataset.move ? "button" : "img");
    cell.tabIndex = at ? -1 : 0;
    cell.addEventListener("keydown", (event) => {
      const column = cells.filter((other) => place(other)[1] === place(cell)[1]);
      const next = {
        ArrowLeft: cells[at - 1],
        ArrowRight: cells[at + 1],
        ArrowUp: column[column.indexOf(cell) - 1],
        ArrowDown: column[column.indexOf(cell) + 1],
      }[event.key];
      if (next) {
        for (const other of cells) other.tabIndex = other === next ? 0 : -1;
        next.focus();
      } else if (event.key === "Enter" || event.key === " ") {
        cell.dispatchEvent(new Event("click"));
      } else if (!event.key.startsWith("Arrow")) return;
      event.preventDefault();
    });
  }
}
