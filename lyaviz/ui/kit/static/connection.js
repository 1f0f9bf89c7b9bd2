// Say at once when the server is lost, and load the page again, from its URL, once it is back.

const SILENCE = 5000  // ms without an answer, after which a connection is taken to be in trouble
window.beforeReconnecting = []  // Functions that keep what the URL cannot, such as uploaded files.
let lost = false, leaving = false

function notify(words) {
  Object.assign(document.getElementById("connection"), {textContent: words, hidden: !words})
  document.querySelector("main").inert = Boolean(words)
}

async function reconnect() {
  if (lost || leaving) return
  lost = true
  notify("The connection to the server is lost, so nothing below can change. Reconnecting…")
  const script = document.querySelector("script[src*='bokeh']").src
  const isBack = () => fetch(script, {method: "HEAD", cache: "no-store"}).then((r) => r.ok, () => false)
  // A server that takes pages but drops their sockets must not be asked in a tight loop.
  let pause = performance.now() < 10_000 ? 3000 : 1000
  do await new Promise((resolve) => setTimeout(resolve, pause))
  while (!await isBack())
  await Promise.allSettled(beforeReconnecting.map((keep) => keep()))
  location.reload()
}

window.WebSocket = class extends WebSocket {
  constructor(...args) {
    super(...args)
    this.addEventListener("close", reconnect)
    this.addEventListener("message", () => {
      this.waiting = clearInterval(this.waiting)
      if (this.silent && !lost) notify("")
      this.silent = false
    })
  }

  // The server answers every message. A dead network closes nothing, and shows only as silence.
  send(data) {
    super.send(data)
    this.waiting ??= setInterval(() => {
      if (this.bufferedAmount > 100_000 || lost) return  // An upload is still on its way.
      this.silent = true
      notify("The server is not answering, so what is below may be out of date. Waiting…")
    }, SILENCE)
  }
}

addEventListener("pagehide", () => leaving = true)
addEventListener("pageshow", (event) => event.persisted && location.reload())
