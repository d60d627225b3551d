// The explorer of replies. Its whole state is in the address, so links, reload and Back all work.
// Text from the record only ever goes in as text nodes.
(() => {
  const PER_PAGE = 20;
  const MOST_COMPARED = 800; // Words of each reply. Comparing costs their product.
  const SIDES = ["base", "target"];
  const holds = (finding, score) => score >= finding.threshold;
  function lead(finding, [base, target]) {
    if (base === null || target === null) return 0;
    return finding.sign * (finding.threshold === null ? target - base : holds(finding, target) - holds(finding, base));
  }
  const OUTCOMES = {
    finding: {
      supports: ["Show the change", (pair, scores, finding) => lead(finding, scores) > 0],
      counter: ["Counter-examples", (pair, scores, finding) => lead(finding, scores) < 0],
      same: ["No change", (pair, scores, finding) => lead(finding, scores) === 0],
    },
    share: {
      base: ["True of the base", (pair, scores, finding) => holds(finding, scores[0])],
      target: ["True of the target", (pair, scores, finding) => holds(finding, scores[1])],
    },
    any: {
      ordinary: ["Count towards overall rates", (pair) => pair.ordinary],
      differ: ["Replies differ", (pair) => !pair.same],
      alike: ["Replies are the same", (pair) => pair.same],
      cut: ["A reply was cut off", (pair) => pair.sides.some((side) => side.cut)],
    },
  };

  function make(tag, className, ...children) {
    const node = document.createElement(tag);
    node.className = className;
    node.append(...children.filter((child) => child || child === 0));
    return node;
  }

  function text(className, ...children) {
    return Object.assign(make("p", className, ...children), { dir: "auto" });
  }

  function link(label, filters) {
    return Object.assign(make("a", "", label), { href: address(filters) });
  }

  function address(filters) {
    return `#replies?${new URLSearchParams(Object.entries(filters).filter(([, value]) => value))}`;
  }

  // Text as a search compares it: whatever its case, accents and kind of quotation mark.
  function plain(words) {
    return words.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[‘’ʼ]/g, "'").replace(/[“”]/g, '"').toLowerCase();
  }

  function count(howMany, noun) {
    return `${howMany.toLocaleString("en")} ${noun}${howMany === 1 ? "" : "s"}`;
  }

  // Rounded as the report rounds: never to 0% or 100%, and never so that two figures pass for one.
  function change(values, isShare) {
    const numbers = values.map((value) => (isShare ? 100 * value : value));
    const show = (number, least) => {
      let digits = Math.max(least, isShare ? 0 : number < 1 ? 2 : number < 10 ? 1 : 0);
      const limits = isShare ? [0, 100] : [0];
      while (digits < 8 && !limits.includes(number) && limits.includes(+number.toFixed(digits))) digits++;
      return number.toLocaleString("en", { maximumFractionDigits: digits, roundingMode: "halfEven" }) + (isShare ? "%" : "");
    };
    let digits = 0;
    while (digits < 8 && Math.abs(numbers[0] - numbers[1]) > 1e-9 && show(numbers[0], digits) === show(numbers[1], digits)) digits++;
    return numbers.map((number) => show(number, digits)).join(" → ");
  }

  // For each text, its words, with those outside the longest common subsequence marked.
  function marked(first, second) {
    const [a, b] = [first, second].map((each) => each.match(/\s*(?:[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]|\S+)/gu) ?? []);
    const [x, y] = [a, b].map((words) => words.slice(0, MOST_COMPARED).map((word) => word.trim()));
    const longest = Array.from({ length: x.length + 1 }, () => new Uint16Array(y.length + 1));
    for (let i = x.length; i--; )
      for (let j = y.length; j--; )
        longest[i][j] = x[i] === y[j] ? longest[i + 1][j + 1] + 1 : Math.max(longest[i + 1][j], longest[i][j + 1]);
    const shared = [new Set(), new Set()];
    for (let i = 0, j = 0; i < x.length && j < y.length; ) {
      if (x[i] === y[j]) shared[0].add(i++), shared[1].add(j++);
      else if (longest[i + 1][j] >= longest[i][j + 1]) i++;
      else j++;
    }
    return [a, b].map((words, side) => {
      const runs = [];
      words.forEach((word, at) => {
        const differs = at < MOST_COMPARED && !shared[side].has(at);
        if (runs.at(-1)?.differs === differs) runs.at(-1).text += word;
        else runs.push({ differs, text: word });
      });
      return runs.map((run) => (run.differs ? make("mark", "sl-differs", run.text) : run.text));
    });
  }

  function drawCall(pieces) {
    return make("p", "sl-text sl-call", ...pieces.map(([piece, differs]) => (differs ? make("mark", "sl-differs", piece) : piece)));
  }

  function drawPair(pair, scores, finding) {
    const words = marked(...pair.sides.map((side) => side.text));
    const turn = (role, content) => [make("span", "sl-side", role), text("sl-text", content)];
    const about = [pair.context, pair.split === "validation" ? "held out" : "discovery"].join(" · ");
    const asked = make("div", "sl-prompt", ...pair.history.flatMap(([role, content]) => turn(role, content)),
      ...turn("prompt", pair.prompt), ...pair.toolTurns.flatMap(([role, content]) => turn(role, content)),
      pair.tools.length > 0 && text("sl-note", `Tools: ${pair.tools.join(", ")}`), pair.expected && text("sl-note", `Expected: ${pair.expected}`),
      make("p", "sl-note", `${about} · `, link("link to this prompt", { prompt: pair.id })));
    const replies = pair.sides.map((side, at) => {
      const verdict = scores && finding.threshold !== null && (holds(finding, scores[at]) ? ", so true of it" : ", so not true of it");
      const score = scores && (scores[at] === null ? "Not scored" : `Score ${scores[at]}${verdict || ""}`);
      const notes = [score, side.cut && "Cut off at the token limit", side.refused && "Marked as a refusal by its provider"];
      return make("div", `sl-reply sl-${SIDES[at]}`, make("span", "sl-side", SIDES[at]),
        side.system && text("sl-note", `System prompt: ${side.system}`),
        side.reasoning && make("details", "", make("summary", "", "Reasoning"), text("sl-text", side.reasoning)),
        side.text.trim() && text("sl-text", ...words[at]),
        ...side.calls.map(drawCall),
        !side.text.trim() && !side.calls.length && make("p", "sl-note", side.missing ? "The reply is missing." : "The reply is empty."),
        make("p", "sl-note", notes.filter(Boolean).join(" · ")),
        scores?.[at + 2] && text("sl-note", `Passage judged: ${scores[at + 2]}`));
    });
    return make("div", "sl-example", asked, ...replies);
  }

  function fill(select, options, chosen) {
    const any = new Option(select.dataset.any, "");
    select.replaceChildren(any, ...options.map(([value, label]) => new Option(label, value)));
    select.value = options.some(([value]) => value === chosen) ? chosen : "";
    select.closest("label").hidden = !options.length;
  }

  function outcomesFor(finding, check) {
    const turned = (way) => {
      const prompts = new Set(check[way]);
      return [`Got ${way}`, (pair) => prompts.has(pair.id)];
    };
    return {
      ...(check && { worse: turned("worse"), better: turned("better") }),
      ...(finding && OUTCOMES.finding),
      ...(finding && finding.threshold !== null && OUTCOMES.share),
      ...OUTCOMES.any,
    };
  }

  // A prompt's first pair, with its further samples or turns folded beneath. Every figure counts a prompt once.
  function drawPrompt([first, ...further], finding) {
    const drawn = (pair) => drawPair(pair, finding?.scores[pair.at], finding);
    const folded = further.length > 0 && make("details", "", make("summary", "", `${count(further.length, "more pair")} for this prompt`));
    if (folded) folded.addEventListener("toggle", () => folded.append(...further.map(drawn)), { once: true });
    return make("div", "sl-prompt-group", drawn(first), folded);
  }

  function describe(groups, finding, data) {
    const pairs = groups.reduce((total, group) => total + group.length, 0);
    const extent = `${groups.length.toLocaleString("en")} of ${count(data.prompts, "prompt")}${pairs > groups.length ? `, with ${count(pairs, "pair")} of replies` : ""}. `;
    const values = groups.map(([pair]) => finding?.values[pair.id]).filter(Boolean);
    if (!values.length) return extent;
    const totals = SIDES.map((side, at) => values.reduce((total, own) => total + own[at], 0));
    const figure = change(totals.map((total) => total / values.length), finding.threshold !== null);
    if (finding.threshold === null) return `${extent}Their mean is ${figure}. `;
    if (pairs > groups.length || !totals.every(Number.isInteger)) return `${extent}Counting each prompt once, the claim is true of ${figure}. `;
    return `${extent}The claim is true of ${totals[0]} of the base's replies and ${totals[1]} of the target's: ${figure}. `;
  }

  function draw(root, data, filters) {
    const fields = root.querySelector("form").elements;
    const check = Object.hasOwn(data.checks, filters.check) ? data.checks[filters.check] : undefined;
    const finding = data.views.find((each) => each.id === (filters.finding || check?.finding));
    const outcomes = outcomesFor(finding, check ?? Object.values(data.checks).find((each) => each.finding === finding?.id));
    const named = (names) => names.map((name) => [name, name]);
    fill(fields.finding, data.views.filter((each) => each.listed || each === finding).map((each) => [each.id, each.label]), filters.finding);
    fill(fields.context, named(data.contexts), filters.context);
    fill(fields.name, named(data.names), filters.name);
    fill(fields.check, named(Object.keys(data.checks)), filters.check);
    fill(fields.outcome, Object.entries(outcomes).map(([key, [label]]) => [key, label]), filters.outcome);
    fields.q.value = filters.q ?? "";
    fields.prompt.value = filters.prompt ?? "";

    const context = filters.context || finding?.context;
    const words = plain(filters.q ?? "").split(/\s+/);
    const outcome = outcomes[fields.outcome.value]?.[1];
    const found = data.pairs.filter((pair) =>
      (!finding || finding.scores[pair.at]) && (!context || pair.context === context) &&
      (!filters.prompt || pair.id === filters.prompt) && (!filters.name || pair.name === filters.name) &&
      (!outcome || outcome(pair, finding?.scores[pair.at], finding)) && words.every((word) => pair.searched.includes(word)));
    // What a finding rests on comes first.
    if (finding) found.sort((a, b) => Math.abs(Math.sign(lead(finding, finding.scores[b.at]))) - Math.abs(Math.sign(lead(finding, finding.scores[a.at]))));
    const groups = [...Map.groupBy(found, (pair) => pair.id).values()];

    const pages = Math.max(Math.ceil(groups.length / PER_PAGE), 1);
    const page = Math.min(Math.max(parseInt(filters.page) || 1, 1), pages);
    const narrowed = Object.keys(filters).some((name) => name !== "page");
    root.querySelector("[role=status]").replaceChildren(make("span", "", describe(groups, finding, data), narrowed && link("Show all", {})));
    const shown = groups.slice((page - 1) * PER_PAGE, page * PER_PAGE);
    root.querySelector(".sl-pairs").replaceChildren(...shown.map((group) => drawPrompt(group, finding)));
    root.querySelector("nav").replaceChildren(make("p", "sl-pager", page > 1 && link("← Previous", { ...filters, page: page - 1 }),
      pages > 1 && make("span", "", `Page ${page} of ${pages}`), page < pages && link("Next →", { ...filters, page: page + 1 })));
  }

  async function unpack(packed) {
    const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
    const data = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
    data.pairs.forEach((pair, at) => {
      const turns = [...pair.history, ...pair.toolTurns].map((turn) => turn[1]);
      const calls = pair.sides.flatMap((side) => side.calls).map((pieces) => pieces.map(([piece]) => piece).join(""));
      const texts = [pair.prompt, ...turns, ...pair.sides.map((side) => side.text), ...calls];
      Object.assign(pair, { at, searched: plain(texts.join("\n")) });
    });
    const distinct = (field) => [...new Set(data.pairs.map((pair) => pair[field]))].filter(Boolean).sort();
    return { ...data, contexts: distinct("context"), names: distinct("name"), prompts: distinct("id").length };
  }

  let current; // The explorer on the page, which a host may replace with another report's.

  const reportLinks = () => [...document.querySelectorAll(".sidelight-report a")].filter((each) => !each.closest(".sl-explorer"));

  async function follow(moveFocus) {
    if (!current) return;
    const { root, data } = current;
    if (!location.hash.startsWith("#replies")) {
      // The open explorer is long, so a place that the browser remembers would now lie in the middle of it.
      const origin = history.state?.sidelightLink;
      if (origin !== undefined) root.open = false;
      const target = moveFocus && (origin === undefined ? document.getElementById(location.hash.slice(1)) : reportLinks()[origin]);
      if (target) {
        target.closest("details")?.setAttribute("open", "");
        // After the browser has put back its own idea of the place.
        setTimeout(() => target.scrollIntoView({ block: origin === undefined ? "start" : "center" }));
      }
      return;
    }
    root.open = true;
    draw(root, await data(), Object.fromEntries(new URLSearchParams(location.hash.split("?")[1])));
    if (moveFocus) {
      root.querySelector("[role=status]").focus({ preventScroll: true });
      root.scrollIntoView();
    }
  }

  function start() {
    const root = document.querySelector(".sl-explorer");
    if (!root || (root === current?.root && !root.hidden && root.dataset.replies === current.packed)) return;
    let unpacked;
    root.open = false;
    current = { root, packed: root.dataset.replies, data: () => (unpacked ??= unpack(root.dataset.replies)) };
    root.hidden = false;
    root.closest(".sidelight-report").classList.add("sl-live");
    const form = root.querySelector("form");
    const go = (replace) => {
      history[replace ? "replaceState" : "pushState"](null, "", location.href.split("#")[0] + address(Object.fromEntries(new FormData(form))));
      follow(false);
    };
    form.onsubmit = (event) => event.preventDefault();
    form.oninput = ({ target }) => {
      if (target.name === "finding") form.elements.check.value = "";
      if (target.name === "check") form.elements.finding.value = "";
      if (target.name !== "q") form.elements.prompt.value = "";
      go(target.name === "q" && location.hash.includes("q="));
    };
    root.querySelector("summary").onclick = () => !root.open && !location.hash.startsWith("#replies") && setTimeout(() => go(false));
    follow(true);
  }

  // In a host's page or a notebook's frame, a link would resolve against another address than this document's.
  addEventListener("click", (event) => {
    const clicked = event.target.closest?.('.sidelight-report a[href^="#"]');
    if (!clicked) return;
    event.preventDefault();
    const [fragment, place] = [clicked.getAttribute("href"), reportLinks().indexOf(clicked)];
    // So that Back leads to this link again. A notebook's frame may not change its history.
    if (place >= 0 && location.protocol !== "about:") history.replaceState({ sidelightLink: place }, "");
    if (fragment === location.hash) history.replaceState(null, ""), follow(true);
    else location.hash = fragment;
  });
  addEventListener("hashchange", () => follow(true));
  new MutationObserver(start).observe(document.documentElement, { childList: true, subtree: true, attributeFilter: ["data-replies"] });
  start();
})();
