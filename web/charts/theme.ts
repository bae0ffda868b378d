/** A colour of the style sheet as it is now. A canvas knows neither var() nor light-dark(), so its element works it out. */
export function resolveColour(canvas: HTMLCanvasElement, colour: string): string {
  canvas.style.color = colour;
  return getComputedStyle(canvas).color;
}

export function axisStyle(canvas: HTMLCanvasElement): {
  ticks: { color: string; font: { family: string; size: number } };
  line: { color: string };
} {
  const font = { family: getComputedStyle(canvas).fontFamily, size: 11 };
  return {
    ticks: { color: resolveColour(canvas, "var(--muted)"), font },
    line: { color: resolveColour(canvas, "var(--line)") },
  };
}

/** Calls back when the system's theme or the page's changes. The answer stops that. */
export function watchTheme(onChange: () => void): () => void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const page = new MutationObserver(onChange);
  system.addEventListener("change", onChange);
  page.observe(document.documentElement, { attributeFilter: ["data-theme"] });
  return () => {
    system.removeEventListener("change", onChange);
    page.disconnect();
  };
}
