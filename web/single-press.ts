/**
 * Makes a double click or a held Enter act once, anywhere on the page. By the time of the repeat, the button
 * under the pointer or in focus is often another: the next row's, its own opposite, or a dialog's answer.
 */
export function ignoreRepeatedPresses(): void {
  const swallow = (event: Event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  const onClick = (event: MouseEvent) => {
    if (event.detail > 1 && event.target instanceof Element && event.target.closest("button, a")) swallow(event);
  };
  let pressedIn: EventTarget | null = null;
  const onKey = (event: KeyboardEvent) => {
    if (event.key !== "Enter") return;
    if (!event.repeat) pressedIn = event.target;
    else if (event.target !== pressedIn || !(pressedIn instanceof HTMLTextAreaElement)) swallow(event);
  };
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKey, { capture: true });
}
