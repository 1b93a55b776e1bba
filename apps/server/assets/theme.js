// Load this as a plain script in the head, so that the remembered theme is set before the first paint.
// A click on any element marked `data-theme-toggle` switches between light and dark.
{
  const KEY = "caf-theme";
  const root = document.documentElement;

  /**
   * A browser that blocks storage throws on any use of it. The choice then lasts as long as the page.
   * @param {() => void} use
   */
  const withStorage = (use) => {
    try {
      use();
    } catch (error) {
      console.info("The theme is not remembered:", error);
    }
  };

  withStorage(() => {
    const remembered = localStorage.getItem(KEY);
    if (remembered === "light" || remembered === "dark") root.dataset.theme = remembered;
  });

  document.addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.closest("[data-theme-toggle]"))) return;
    const shown = root.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
    const theme = shown === "dark" ? "light" : "dark";
    root.dataset.theme = theme;
    withStorage(() => localStorage.setItem(KEY, theme));
  });
}
