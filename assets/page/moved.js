(address) => {
  // Signing in reloads this address, so it must name what is on the page.
  const [now, arriving] = [new URL(location), REPLACE];
  const wanted = new URLSearchParams(address).toString();
  const same = now.searchParams.toString() === wanted;
  if (!same) history[arriving ? "replaceState" : "pushState"](null, "", now.pathname + address + (arriving ? now.hash : ""));
  // A new report came while the address still had the last one's fragment, which may have opened its explorer.
  if (!same && !arriving) document.querySelector(".sl-explorer")?.removeAttribute("open");
  window.sidelightAddress = location.search;
  setTimeout(() => {
    const heading = document.querySelector("#pg-report h1");
    const goal = document.querySelector("#pg-progress .pg") ?? document.querySelector("#pg-result .pg");
    // Each thing is brought into view once, so that a later event does not pull a reader back to it.
    const state = goal?.dataset.state?.replace(/due|working/, "active") ?? goal?.textContent;
    const subject = [wanted, state, heading?.textContent].join("\n");
    const isNew = subject !== window.sidelightSubject;
    window.sidelightSubject = subject;
    // A fragment names a place in the report, and so does the history's note of the link that was followed.
    if (!goal || !isNew || (heading && (location.hash || history.state?.sidelightLink !== undefined))) return;
    const behavior = matchMedia("(prefers-reduced-motion)").matches ? "instant" : "smooth";
    const whole = goal.closest("#pg-progress") ?? goal;
    whole.scrollIntoView({ behavior, block: heading || whole.offsetHeight > innerHeight ? "start" : "center" });
    heading?.focus({ preventScroll: true });
  }, 150);
}
