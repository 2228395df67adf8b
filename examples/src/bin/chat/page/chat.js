// Whatever comes from the server is added to the page as text nodes, never as markup.

const $ = (id) => document.getElementById(id);

/** How many entries of the log belong to responses that are complete. */
let kept = 0;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

/** Spells out characters that are invisible or reorder a line, so that an action reads as it is. */
function exact(text) {
  const invisible = /(?![\t\n])[\p{Cc}\p{Cf}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}]/gu;
  return text.replace(invisible, (hidden) => `\\u{${hidden.codePointAt(0).toString(16)}}`);
}

function button(label, className, action) {
  const node = element("button", className, label);
  // The second click of a double click could land on the next card.
  node.onclick = (click) => click.detail > 1 || send(action);
  return node;
}

function card(pause, call) {
  const warning = "An earlier attempt may have gone through. Check before approving.";
  return element("section", "card",
    element("h2", "", "Approve this action?"),
    element("p", "summary", call.summary),
    element("pre", "", exact(`${call.tool} ${call.arguments}`)),
    element("p", "warning", call.needs_person ? warning : ""),
    button("Approve", "approve primary", { do: "approve", pause, call: call.id }),
    button("Deny", "deny", { do: "deny", pause, call: call.id }),
  );
}

function cards(pause) {
  if (!pause) return [];
  if (pause.cards.length) return pause.cards.map((call) => card(pause.id, call));
  return [element("section", "card",
    element("h2", "", "The run was interrupted after your decision"),
    element("p", "summary", "Continuing repeats nothing that has already run."),
    button("Continue", "continue primary", { do: "continue", pause: pause.id }),
  )];
}

const callRow = (id) => $(`call-${id}`);

const entries = {
  user: ({ text }) => $("log").append(element("p", "user", text)),
  model: ({ text }) => $("log").append(element("p", "model", text)),
  call({ id, tool, arguments: json }) {
    // An approved call has been in the log since it paused.
    if (callRow(id)) return;
    const row = element("details", "call", element("summary", "", exact(`${tool} ${json}`)));
    $("log").append(Object.assign(row, { id: `call-${id}` }));
  },
  result: ({ id, text }) => callRow(id)?.append(element("pre", "", exact(text))),
};

const updates = {
  text(more) {
    const last = $("log").children.length > kept && $("log").lastElementChild;
    if (last?.className === "model") last.append(more);
    else entries.model({ text: more });
  },
  entry: (entry) => entries[entry.kind](entry),
  keep: () => (kept = $("log").children.length),
  discard() {
    for (const node of $("log").querySelectorAll(`.model:nth-child(n + ${kept + 1})`)) node.remove();
  },
  error: (message) => $("error").replaceChildren(message),
  view(view) {
    $("notice").replaceChildren(view.script?.notice ?? "");
    if (view.script) Object.assign($("message"), { value: view.script.request, readOnly: true });
    $("log").replaceChildren();
    view.entries.forEach(updates.entry);
    $("cards").replaceChildren(...cards(view.pause));
  },
};

async function* lines(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let rest = "";
  for (let chunk; !(chunk = await reader.read()).done; ) {
    const complete = (rest + chunk.value).split("\n");
    rest = complete.pop();
    yield* complete;
  }
}

function setBusy(isBusy) {
  document.body.setAttribute("aria-busy", isBusy);
  for (const node of document.querySelectorAll("button")) node.disabled = isBusy;
}

/** Posts an action, or without one just fetches the chat. Returns whether all went well. */
async function send(action) {
  setBusy(true);
  updates.error("");
  updates.keep();
  try {
    const response = await fetch("/chat", action && {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify(action),
    });
    if (!response.ok) throw new Error(await response.text());
    if (action?.pause) $("cards").replaceChildren();
    for await (const line of lines(response.body)) {
      const { type, value } = JSON.parse(line);
      updates[type](value);
      $("error").parentElement.scrollTo(0, 1e9);
    }
  } catch (error) {
    updates.error(`The request failed (${error.message}). Reload to see where the chat stands.`);
  }
  setBusy(false);
  return !$("error").textContent;
}

$("composer").onsubmit = async (event) => {
  event.preventDefault();
  const text = $("message").value;
  $("message").value = "";
  $("cards").replaceChildren();
  entries.user({ text });
  if (!(await send({ do: "say", text }))) $("message").value ||= text;
};
$("start-over").onclick = () => send({ do: "start_over" });

send();
