(browser) => {
  const draft = sessionStorage.getItem("sidelight-draft") ?? "";
  sessionStorage.removeItem("sidelight-draft");
  return [browser, draft];
}
