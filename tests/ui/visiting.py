"""What the browser tests of the explorer do again and again."""

import base64

import numpy as np

from tests.browser import layer, plots, until


def shows(page, state, method="posterior"):
    drawn, expected = layer(page, method) or [], state.results[method].tau[0]
    return len(drawn) == len(expected) and np.allclose(drawn, expected, rtol=1e-3, atol=1e-4)


def plot_box(page, name):
    """Where the plot that has a layer called `name` lies."""
    has = f"view.model.renderers.some((r) => r.name == {name!r})"
    return next(filter(None, plots(page, f"{has} && view.el.getBoundingClientRect().toJSON()")))


def x_range(page):
    has = "view.model.renderers.some((r) => r.name == 'high')"
    return next(
        filter(None, plots(page, f"{has} && [view.model.x_range.start, view.model.x_range.end]"))
    )


def zoom_in(page):
    box, whole = plot_box(page, "high"), x_range(page)
    page.mouse.move(box["x"] + 300, box["y"] + 120)
    page.mouse.down()
    page.mouse.move(box["x"] + 600, box["y"] + 150, steps=3)
    page.mouse.up()
    return until(page, lambda: x_range(page) != whole and x_range(page))


def upload(page, path, content):
    path.write_bytes(content)
    page.locator("input[type=file]").set_input_files(path)


def download(page, label):
    page.locator("select", has_text="Handout").select_option(label=label)
    with page.expect_download() as arriving:
        page.get_by_role("button", name="Save").click()
    return arriving.value


def drop(page, files):
    """Drop {name: bytes} on the page's header, far from any control."""
    script = """(files) => {
      const dataTransfer = new DataTransfer()
      for (const [name, text] of files)
        dataTransfer.items.add(new File([Uint8Array.fromBase64(text)], name))
      const options = {dataTransfer, bubbles: true, cancelable: true}
      document.querySelector("header").dispatchEvent(new DragEvent("drop", options))
    }"""
    page.get_by_text("Drop files anywhere").wait_for()
    page.evaluate(script, [[name, base64.b64encode(data).decode()] for name, data in files.items()])


def row(page, name):
    """A file's row in the workspace."""
    return page.get_by_role("listitem").filter(has=page.locator("b", has_text=name))


def type_in(page, placeholder, text):
    page.get_by_placeholder(placeholder).fill(text)
    page.keyboard.press("Enter")
