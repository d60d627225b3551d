() => {
  // Signing in reloads this address, and must come back to the new audit rather than to a shared one.
  const address = new URL(location);
  address.searchParams.delete("report");
  history.replaceState(null, "", address);
  setTimeout(() => document.querySelector(".pg-status")?.scrollIntoView({ behavior: "smooth", block: "center" }), 100);
}
