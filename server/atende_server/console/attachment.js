// A file that a person sent. It needs the key, so it is fetched and then shown from a blob URL.

import { button, fill, h } from "./dom.js";
import { number, t, term } from "./language.js";
import { problemBox } from "./problems.js";

/** The element that shows a type. None of these types holds a script, so not even "Open in a new tab" can run one. */
function tagFor(mediaType) {
  if (/^image\/(jpeg|png|gif|webp)$/.test(mediaType)) return "img";
  return mediaType.match(/^(audio|video)\/[a-z0-9.-]+$/)?.[1];
}

/** Holds a blob URL for as long as it is in the page, and calls `onsight` when it first comes into view there. */
class Attachment extends HTMLElement {
  #url;
  #watcher = new IntersectionObserver((entries) => {
    if (!entries.some((entry) => entry.isIntersecting)) return;
    this.#watcher.disconnect();
    this.onsight?.();
  });

  connectedCallback() {
    this.#watcher.observe(this);
  }

  disconnectedCallback() {
    this.#watcher.disconnect();
    URL.revokeObjectURL(this.#url);
  }

  hold(blob) {
    URL.revokeObjectURL(this.#url);
    return (this.#url = URL.createObjectURL(blob));
  }
}
customElements.define("atende-attachment", Attachment);

/** Hands a text or a blob to the browser as a download, with a type that it never shows as a page. */
export function saveFile(content, filename) {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  h("a", { href, download: filename }).click();
  URL.revokeObjectURL(href);
}

export function attachmentView(api, { attachmentId, kind, mediaType = "", filename, size }) {
  const type = mediaType.split(";")[0].trim().toLowerCase();
  const tag = tagFor(type);
  const player = tag && h(tag, tag === "img" ? { alt: term("file", kind).data } : { controls: true });
  const problem = problemBox();
  const element = h("atende-attachment");
  const fetchFile = () => api.file(`/ai/attachments/${attachmentId}`);

  function load() {
    problem.load(async () => {
      const blob = await fetchFile();
      if (element.isConnected) player.src = element.hold(new Blob([blob], { type }));
    });
  }

  async function download() {
    const blob = await problem.attempt(fetchFile);
    if (blob) saveFile(blob, filename ?? `${attachmentId}.${type.split("/")[1]}`);
  }

  if (player) element.onsight = load;
  if (tag === "img") player.onclick = () => element.toggleAttribute("data-enlarged");
  const kilobytes = number(Math.ceil(size / 1000), { style: "unit", unit: "kilobyte" });
  const about = h("span", {}, filename ?? term("file", kind), " · ", kilobytes);
  const note = h("div", { class: "note" }, about, button(t("file.download"), download, "link"));
  return fill(element, player, note, problem.element);
}
