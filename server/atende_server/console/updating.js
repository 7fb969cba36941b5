// Keeping the screen current without disturbing whoever is using it: focus, selection and typing all stay.

import { sortedKeys } from "./dom.js";

const OUT_OF_SIGHT_MS = 250;
const NEAR_THE_END_PX = 40;

/**
 * Runs `task` whenever `element` is in sight. The task gives the milliseconds until its next run, or null to end.
 * Runs never overlap, so an old answer cannot follow a newer one. Returns a function that asks for a run now.
 */
export function poll(element, task) {
  let wake, isDue;
  const sleep = (ms) => new Promise((resolve) => setTimeout((wake = resolve), ms));

  (async () => {
    await sleep(0); // The caller has yet to put the element in the page.
    while (element.isConnected) {
      isDue = false;
      const wait = document.hidden || !element.offsetParent ? OUT_OF_SIGHT_MS : await task();
      if (wait === null) return;
      if (!isDue) await sleep(wait);
    }
  })();

  return () => {
    isDue = true;
    wake();
  };
}

/** `paint`, skipped when its arguments are what they were the last time. */
export function whenChanged(paint) {
  let painted;
  return (...values) => {
    const now = JSON.stringify(values, sortedKeys);
    if (now !== painted) paint(...values);
    painted = now;
  };
}

/** Shows items in `parent`, where each `id` keeps its element. `create(item)` gives `{element, update?}`. */
export function keyedList(parent, create) {
  let rows = new Map();
  return (items) => {
    const before = rows;
    const focused = document.activeElement;
    rows = new Map(items.map((item) => [item.id, before.get(item.id) ?? create(item)]));
    for (const [id, { element }] of before) if (!rows.has(id)) element.remove();
    items.forEach((item, index) => {
      const { element, update } = rows.get(item.id);
      if (parent.children[index] !== element) parent.insertBefore(element, parent.children[index] ?? null);
      update?.(item);
    });
    // Moving an element drops its focus.
    if (parent.contains(focused)) focused.focus({ preventScroll: true });
  };
}

/** Makes a change to a scrolling box, and follows its end unless the reader has scrolled away from there. */
export function followingTheEnd(box, change) {
  const wasAtTheEnd = box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_THE_END_PX;
  change();
  if (wasAtTheEnd) box.scrollTop = box.scrollHeight;
}

/** An alert or a phone's keyboard makes a scrolling box lower, which must not pass for the reader scrolling away. */
export function keepTheEndInSight(box) {
  let height = 0;
  new ResizeObserver(() => {
    if (box.scrollHeight - box.scrollTop - height < NEAR_THE_END_PX) box.scrollTop = box.scrollHeight;
    height = box.clientHeight;
  }).observe(box);
}

/** `task`, ignored while anything else in `scope` is under way. Disabling a control would drop its focus. */
export function oneAtATime(scope, task) {
  return async (...values) => {
    if (scope.hasAttribute("data-busy")) return;
    scope.toggleAttribute("data-busy", true);
    try {
      await task(...values);
    } finally {
      scope.toggleAttribute("data-busy", false);
    }
  };
}
