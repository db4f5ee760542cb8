// The list of runs. Text from traces reaches the page only as `textContent`.

const data = JSON.parse(one("#data").textContent);
const RUNS_AT_A_TIME = 12;
const STEPS_IN_EXAMPLE = 48;
const START = data.names.length - 1;
const ENDINGS = { SUCCESS: "✓ passed", FAILURE: "✗ failed", LIMIT: "✗ hit a limit" };
const filters = { variant: one("#by-variant"), end: one("#by-end"), loop: one("#by-loop") };

// What was clicked: a title, the element to go back to, and each run's steps to stress and to list.
let focus = null;
let matches = [];

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
const range = (first, last) => Array.from({ length: last - first + 1 }, (_, at) => first + at);

function element(name, className, ...children) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function chip(state, className) {
  const made = element("i", className);
  made.style.setProperty("--state", data.colours[state]);
  return made;
}

function loopsAt(run, step) {
  return run.loops.filter(([, first, last]) => first <= step + 1 && step + 1 <= last);
}

function describeStep(run, step) {
  const facts = [`Step ${step + 1} of ${run.steps}`, data.names[run.states[step]]];
  const outcome = outcomeOf(run, step);
  if (outcome) facts.push(outcome);
  for (const [kind, first, last] of loopsAt(run, step)) {
    facts.push(`${kind} loop, steps ${first}–${last}`);
  }
  return facts.join(" · ");
}

function callView(run, step) {
  const view = element("div", "call", element("b", "", describeStep(run, step)));
  const [, , file, position] = run.calls?.[step] ?? [];
  const words = callText(run, step);
  view.append(words ? element("pre", "", words) : element("p", "note", data.noCalls));
  view.append(errorView(run, step));
  if (run.calls) view.append(element("p", "note", `${data.texts[file]}, ${position}`));
  return view;
}

function stripView(run, stressed, item) {
  const strip = element("div", "strip");
  const cells = run.states.map((state, step) =>
    strip.appendChild(chip(state, stressed && !stressed.has(step) ? "aside" : "")),
  );
  for (const step of run.failed) cells[step].classList.add("failed");
  for (const [kind, first, last] of run.loops) {
    const mark = data.stepIn.includes(kind) ? "bad" : "good";
    for (const cell of cells.slice(first - 1, last)) cell.classList.add(mark);
  }
  if (run.steps > cells.length) strip.append(`and ${counted(run.steps - cells.length, "more step")}`);
  if (!cells.length) return element("div", "note", `No calls. ${ENDINGS[run.end] ?? ""}`);
  if (run.end in ENDINGS) strip.append(element("span", `end ${run.end}`, ENDINGS[run.end]));

  let chosen = -1;
  function choose(step) {
    cells[chosen]?.classList.remove("chosen");
    one(".call", item)?.remove();
    chosen = step;
    if (step < 0) return;
    cells[step].classList.add("chosen");
    strip.after(callView(run, step));
    strip.ariaValueNow = step + 1;
    strip.ariaValueText = one(".call", item).innerText;
  }
  Object.assign(strip, { tabIndex: 0, role: "slider", ariaLabel: `Steps of ${run.id}` });
  Object.assign(strip, { ariaValueMin: 1, ariaValueNow: 1, ariaValueMax: cells.length });
  strip.addEventListener("pointerover", ({ target }) => {
    if (target.matches("i")) target.dataset.tip = describeStep(run, cells.indexOf(target));
  });
  strip.addEventListener("click", ({ target }) => {
    const step = cells.indexOf(target);
    choose(step === chosen ? -1 : step);
  });
  strip.addEventListener("keydown", (event) => {
    const step = {
      ArrowLeft: Math.max(0, chosen - 1),
      ArrowRight: Math.min(cells.length - 1, chosen + 1),
      Home: 0,
      End: cells.length - 1,
      Enter: chosen < 0 ? Math.max(0, cells.findIndex((_, at) => stressed?.has(at))) : -1,
      Escape: -1,
    }[event.key];
    if (step === undefined) return;
    event.preventDefault();
    choose(step);
  });
  return strip;
}

function runView(run) {
  const facts = [counted(run.steps, "step")];
  if (data.variants.length > 1) facts.push(data.variants[run.variant]);
  const prefix = `${data.variants[run.variant]}/`;
  const name = run.id.startsWith(prefix) ? run.id.slice(prefix.length) : run.id;
  const who = element("div", "who", element("span", "", name));
  who.append(element("span", "note", facts.join(" · ")));
  who.dataset.tip = [run.id, run.task && `task ${run.task}`, ...facts].filter(Boolean).join(" · ");
  const item = element("li", "run", who);
  item.dataset.row = run.row;
  item.append(stripView(run, focus?.steps.get(run), item));
  const episodes = focus?.episodes?.get(run) ?? [];
  const isFirst = Boolean(focus?.opens) && run === matches[0];
  item.append(...episodes.map((it, at) => episodeView(run, it, isFirst && !at)));
  return item;
}

function showMore() {
  const list = one("#run-list");
  const shown = list.childElementCount;
  list.append(...matches.slice(shown, shown + RUNS_AT_A_TIME).map(runView));
  one("#more").hidden = list.childElementCount === matches.length;
}

function refresh() {
  const { variant, end, loop } = filters;
  matches = (focus ? [...focus.steps.keys()] : data.runs).filter(
    (run) =>
      (!variant.value || run.variant === Number(variant.value)) &&
      (!end.value || run.end === end.value) &&
      (!loop.value || run.loops.some(([kind]) => kind === loop.value)),
  );
  const count = counted(matches.length, focus?.noun ?? "run");
  const scope = data.runs.length < data.total && !focus?.isWhole ? " in the sample" : "";
  const hint = matches.length ? " Choose a step to see its call." : "";
  one("#showing span").textContent = `${focus ? `${focus.title}: ` : ""}${count}${scope}.${hint}`;
  one("#episodes").hidden = !focus?.further;
  one("#episodes").textContent = focus?.further ?? "";
  one("#clear").hidden = one("#back").hidden = !focus;
  one("#run-list").replaceChildren();
  showMore();
}

function focusOn(chosen) {
  focus = chosen;
  for (const filter of Object.values(filters)) filter.value = "";
  refresh();
  one("#runs").scrollIntoView();
  one("#showing").focus({ preventScroll: true });
}

// Each run that a link leads to, with the steps to stress and the episodes to list.
function examplesOf(link, withAll = false) {
  const { places, more, state, commands, kind } = data.links[link.dataset.link];
  const [steps, episodes] = [new Map(), new Map()];
  for (const [at, [row, first, last]] of (withAll ? [...places, ...more] : places).entries()) {
    const run = data.runs.find((run) => run.row === row);
    if (!run) continue;
    const stretch = range(first - 1, Math.min(last, run.states.length) - 1);
    const stressed = stretch.filter((step) => state === null || run.states[step] === state);
    steps.set(run, new Set([...(steps.get(run) ?? []), ...stressed]));
    if (!kind) continue;
    episodes.set(run, [...(episodes.get(run) ?? []), { first, last, command: commands[at] }]);
  }
  return { steps, episodes };
}

function showExamples(origin) {
  const { title, kind, places, more, isCut } = data.links[origin.dataset.link];
  if (kind === "flip") return showFlip(origin);
  const count = counted(places.length + (more?.length ?? 0), "episode");
  const further = more?.length ? `Show ${isCut ? "" : "all "}${count}` : null;
  focusOn({ title, origin, ...examplesOf(origin), noun: "example", further, opens: true });
}

function showEpisodes(origin) {
  const { title, isCut } = data.links[origin.dataset.link];
  const found = examplesOf(origin, true);
  const count = counted([...found.episodes.values()].flat().length, "episode");
  const rest = isCut ? "; markov-fast find lists them all" : "";
  focusOn({ title: `${title} (${count}${rest})`, origin, ...found, isWhole: true });
}

// Both runs of a task, stressed from the first step in which their states or failures differ.
function showFlip(origin) {
  const found = examplesOf(origin);
  const [left, right = left] = found.steps.keys();
  const isAlike = (state, step) =>
    state === right.states[step] && left.failed.includes(step) === right.failed.includes(step);
  const apart = left?.states.findIndex((state, step) => !isAlike(state, step));
  const shared = apart < 0 ? left.states.length : apart;
  for (const [run, steps] of found.steps) {
    found.steps.set(run, new Set([...steps].filter((step) => step >= shared)));
  }
  focusOn({ title: data.links[origin.dataset.link].title, origin, ...found, isWhole: true });
}

// A finding's first example, as a small strip with a key to its commonest states.
function illustrate(place, link) {
  const [run, stressed] = [...examplesOf(link).steps][0] ?? [];
  if (!stressed?.size) return;
  const last = Math.min(run.states.length, Math.max(STEPS_IN_EXAMPLE, Math.max(...stressed) + 6));
  const steps = range(Math.max(0, last - STEPS_IN_EXAMPLE), last - 1);
  const counts = new Map();
  const cells = steps.map((step) => {
    const state = run.states[step];
    if (stressed.has(step)) counts.set(state, (counts.get(state) ?? 0) + 1);
    const cell = chip(state, stressed.has(step) ? "" : "aside");
    cell.dataset.tip = `${run.id} · ${describeStep(run, step)}`;
    return cell;
  });
  const commonest = [...counts].sort((a, b) => b[1] - a[1]).slice(0, 3);
  const key = commonest.map(([state]) => element("li", "", chip(state), data.names[state]));
  const legend = element("ul", "legend", element("li", "", "One run:"), ...key);
  place.append(element("div", "steps", ...cells), legend);
  place.addEventListener("click", () => showExamples(link));
}

function showMove(origin) {
  const [from, to] = origin.dataset.move.split(" ").map(Number);
  const variant = Number(origin.dataset.of);
  const found = [];
  for (const run of data.runs.filter((run) => run.variant === variant)) {
    const path = [START, ...run.states];
    if (run.steps === run.states.length) path.push(data.ends[run.end]);
    const isMove = (at) => path[at] === from && path[at + 1] === to;
    const steps = path.flatMap((_, at) => (isMove(at) ? [at - 1, at] : []));
    if (steps.length) found.push([run, new Set(steps)]);
  }
  found.sort((a, b) => b[1].size - a[1].size);
  const title = `${data.names[from]} → ${data.names[to]} in ${data.variants[variant]}`;
  focusOn({ title, origin, steps: new Map(found) });
}

if (one("#runs")) {
  for (const link of all("[data-link]")) link.addEventListener("click", () => showExamples(link));
  for (const place of all(".example")) illustrate(place, one("[data-link]", place.parentNode));
  for (const cell of all("[data-move]")) cell.addEventListener("click", () => showMove(cell));
  for (const filter of Object.values(filters)) filter.addEventListener("change", refresh);
  one("#more").addEventListener("click", showMore);
  one("#episodes").addEventListener("click", () => showEpisodes(focus.origin));
  one("#clear").addEventListener("click", () => focusOn(null));
  one("#back").addEventListener("click", () => {
    focus.origin.scrollIntoView({ block: "center" });
    focus.origin.focus();
  });
  one("#sample").textContent =
    data.runs.length < data.total
      ? `This page holds a sample of ${data.runs.length.toLocaleString("en")} of the ` +
        `${counted(data.total, "run")}: examples of findings and of moves, then runs at random ` +
        "from each variant in turn. Every figure is computed from all the runs."
      : "This page holds every run.";
  refresh();
}
