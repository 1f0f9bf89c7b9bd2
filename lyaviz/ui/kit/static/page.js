// What every page and handout shares: the widgets' styles, the theme, and touch.

// Every widget lives in its own shadow tree. Give them all one style sheet, and watch for sliders.
const sheet = new CSSStyleSheet()
sheet.replaceSync(widgetCss)
const attach = Element.prototype.attachShadow
Element.prototype.attachShadow = function (options) {
  const tree = attach.call(this, options)
  tree.adoptedStyleSheets = [sheet]
  sliders.observe(tree, {childList: true})
  return tree
}

// Bokeh gives a slider's handle no name, and the position on a ladder in place of its value.
const sliders = new MutationObserver((changes) => {
  for (const tree of new Set(changes.map((change) => change.target.getRootNode()))) {
    const title = tree.querySelector?.(".bk-slider-title"), handle = tree.querySelector?.(".noUi-handle")
    if (!title || !handle) continue
    const [, name, value] = title.textContent.match(/^(.*): (.*)$/) ?? []
    handle.setAttribute("aria-label", name)
    handle.setAttribute("aria-valuetext", value)
    sliders.observe(title, {childList: true, subtree: true})
  }
})

// A finger on a chart scrolls the page. Bokeh would take its movement for a zoom.
addEventListener("pointermove", (event) => {
  const onChart = event.composedPath()[0].classList?.contains("bk-events")
  if (event.pointerType == "touch" && onChart) event.stopPropagation()
}, {capture: true})

const root = document.documentElement
const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light"
root.dataset.theme =
  new URLSearchParams(location.search).get("theme") ?? localStorage.getItem("theme") ?? system

function switchTheme() {
  root.dataset.theme = root.dataset.theme == "dark" ? "light" : "dark"
  localStorage.setItem("theme", root.dataset.theme)
  const url = new URL(location)
  if (url.searchParams.has("theme")) {
    url.searchParams.set("theme", root.dataset.theme)
    history.replaceState(null, "", url)
  }
  repaintPlots()
}
