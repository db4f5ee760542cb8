// Calls and episodes, for the list of runs. Text from traces reaches the page only as `textContent`.

const CALLS_AT_A_TIME = 25;

// Empty where the call went well.
function outcomeOf(run, step) {
  const [outcome] = run.mishaps[step] ?? [""];
  return outcome === "ok" ? "check failed" : outcome;
}

function errorView(run, step) {
  const error = data.texts[run.mishaps[step]?.[1]];
  return error ? element("p", "error", error) : "";
}

function callText(run, step) {
  const [tool, input] = run.calls?.[step] ?? [null];
  if (tool === null) return null;
  const [name, text] = [data.texts[tool], data.texts[input]];
  // Some recordings name a shell call after its first word.
  const words = text.startsWith(`${name} `) ? text : [name, text].filter(Boolean).join(": ");
  return words || "The source has no text for this call.";
}

function callRow(run, step) {
  const state = run.states[step];
  const head = element("span", "step", `${step + 1} `, chip(state), data.names[state]);
  head.append(" ", element("b", "", outcomeOf(run, step)));
  const words = callText(run, step);
  const body = element("div", "", words ? element("pre", "", words) : "", errorView(run, step));
  return element("li", "", head, body);
}

// The calls of a stretch of steps, which count from 1. They are drawn when it is opened.
function episodeView(run, { first, last, command }, isOpen) {
  last = Math.min(last, run.states.length);
  const steps = first === last ? `step ${first}` : `steps ${first}–${last}`;
  const view = element("details", "episode", element("summary", "", `Calls of ${steps}`));
  if (first > last) return "";
  const [list, more] = [element("ol"), element("button", "link", "Show more calls")];
  function extend() {
    const from = first - 1 + list.childElementCount;
    const to = Math.min(last, from + CALLS_AT_A_TIME);
    list.append(...range(from, to - 1).map((step) => callRow(run, step)));
    more.hidden = to === last;
  }
  more.addEventListener("click", extend);
  view.addEventListener("toggle", () => list.childElementCount || extend());
  view.append(list, more);
  if (callText(run, first - 1) === null) view.append(element("p", "note", data.noCalls));
  view.append(element("p", "note", element("code", "", data.command + command), ` ${data.caveat ?? ""}`));
  view.open = isOpen;
  if (isOpen) extend();
  return view;
}
