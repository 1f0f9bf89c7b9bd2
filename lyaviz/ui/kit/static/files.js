// The list of a visitor's files, and their upload. Names and messages are only ever set as text.

const CHUNK = 3_000_000

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties)
  made.append(...children)
  return made
}

function question(row, {name, label, choices, numeric, value}, model) {
  const input = choices
    ? element("select", {}, ...["", ...Object.keys(choices)].map((choice) => element("option", {}, choice)))
    : element("input", {inputMode: numeric ? "decimal" : "text"})
  input.value = value
  input.onchange = () => model.send_msg({action: "state", key: row.key, name, value: input.value})
  return element("label", {}, label, input)
}

function item(row, model) {
  const act = (action) => () => model.send_msg({action, key: row.key})
  const words = [element("b", {}, row.name), element("small", {}, `${row.role} · ${row.state}`)]
  return element("li", {className: `${row.active ? "active" : ""} ${row.bad ? "bad" : ""}`},
    element("button", {onclick: act("show"), title: row.name, disabled: !row.usable}, ...words),
    element("button", {onclick: act("remove"), className: "remove", ariaLabel: `Remove ${row.name}`}, "×"),
    ...row.asked.map((asked) => question(row, asked, model)))
}

// The browser keeps the files across the reload that follows a lost connection, and no longer.
function shelf(use) {
  return new Promise((resolve, reject) => {
    const opening = indexedDB.open("lyaviz")
    opening.onerror = reject
    opening.onupgradeneeded = () => opening.result.createObjectStore("files")
    opening.onsuccess = () => {
      const deal = opening.result.transaction("files", "readwrite"), asked = use(deal.objectStore("files"))
      deal.oncomplete = () => resolve(asked.result)
      deal.onabort = reject
    }
  })
}

async function shelved() {
  const key = sessionStorage.getItem("shelved")
  sessionStorage.removeItem("shelved")
  if (!key) return []
  return await shelf((store) => {
    const asked = store.get(key)
    store.delete(key)
    return asked
  }) ?? []
}

export function render({model}) {
  const prompt = model.whole_page ? "Drop files anywhere, or browse" : "Drop files here, or browse"
  const input = element("input", {type: "file", multiple: true}), status = element("span", {}, prompt)
  const list = element("ul", {ariaLabel: "Your files"})
  const view = element("div", {}, element("label", {className: "choose"}, status, input), list)
  const sent = []
  let queue = Promise.resolve(), awaited = null

  async function sendFile(file) {
    const {name, size} = file, number = sent.push(file) - 1
    for (let start = 0, going = true; going && (start < size || !start); start += CHUNK) {
      status.textContent = `Sending ${name}: ${Math.round(100 * start / (size || 1))}%`
      // A folder, or a file that has gone, cannot be read. It is listed as empty.
      const data = await file.slice(start, start + CHUNK).arrayBuffer().catch(() => null)
      const ends = {first: !start, last: start + CHUNK >= size}
      going = await new Promise((resolve) => {
        awaited = {id: Math.random(), resolve}
        model.send_msg({action: "chunk", id: awaited.id, name, size, number, data, ...ends})
      })
    }
  }

  function send(files, again = false) {
    queue = queue.then(async () => {
      for (const file of files) await sendFile(file)
      if (files.length) model.send_msg({action: "done", again})
      status.textContent = prompt
    })
  }

  function draw() {
    list.replaceChildren(...model.rows.map((row) => item(row, model)))
    const shown = list.querySelector(".active")
    if (shown && shown.offsetTop + shown.offsetHeight > list.scrollTop + list.clientHeight)
      list.scrollTop = shown.offsetTop
    // Leaving the page would lose the files, so the other apps then open in a tab of their own.
    for (const link of model.whole_page ? document.querySelectorAll("nav a") : [])
      link.target = model.rows.length ? "_blank" : ""
  }

  input.onchange = () => {
    send([...input.files])
    input.value = ""
  }
  const target = model.whole_page ? document.documentElement : view
  for (const type of ["dragover", "dragleave", "drop"])
    target.addEventListener(type, (event) => {
      if (!event.dataTransfer.types.includes("Files")) return
      event.preventDefault()
      event.stopPropagation()
      target.toggleAttribute("data-dropping", type == "dragover")
      if (type == "drop") send([...event.dataTransfer.files])
    })
  model.on("receipt", () => model.receipt.id == awaited?.id && awaited.resolve(model.receipt.go_on))
  model.on("rows", draw)
  draw()

  if (model.whole_page) {
    window.beforeReconnecting.push(async () => {
      const files = model.rows.map((row) => sent[row.number]).filter(Boolean), key = `${Math.random()}`
      if (!files.length) return
      await shelf((store) => store.put(files, key))
      sessionStorage.setItem("shelved", key)
    })
    shelved().then((files) => send(files, true))
  }
  return view
}
