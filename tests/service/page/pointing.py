"""What an operator does with the mouse."""

from playwright.sync_api import expect

_ON_SCREEN = """async ([x, y]) => {
  const [column, row] = (await import("/page/viewport.js")).toScreen(x, y);
  const { left, top } = document.getElementById("plan").getBoundingClientRect();
  return [left + column, top + row];
}"""


def visit(page, server):
    page.goto(server.url)
    expect(page.locator("#world path.Room").first).to_be_visible()
    expect(page.locator("#state")).not_to_have_text("Connecting")


def press(page, name, role="button"):
    page.get_by_role(role, name=name, exact=True).click()


def on_screen(page, x, y):
    return page.evaluate(_ON_SCREEN, [x, y])


def click_at(page, x, y):
    """In the site's metres."""
    page.mouse.click(*on_screen(page, x, y))


def click_in(page, uid, across=0.5, down=0.3):
    box = page.locator(f'[data-uid="{uid}"]').bounding_box()
    page.mouse.click(box["x"] + across * box["width"], box["y"] + down * box["height"])


def told(page, text):
    expect(page.locator("#toast")).to_contain_text(text)


def kinds_made(server):
    return [each["kind"] for each in server.http.get("/v1/corrections").json()["corrections"]]
