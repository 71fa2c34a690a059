import axe from "axe-core";
import { expect, test, writer } from "../support/fixtures.mjs";

async function expectAccessible(page) {
  await page.evaluate(axe.source);
  const { violations } = await page.evaluate(() => window.axe.run());
  expect(violations.map(({ id, nodes }) => `${id}: ${nodes.map((node) => node.html).join(" ")}`)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth <= innerWidth)).toBe(true);
}

const screens = {
  "a light desktop": { colorScheme: "light", viewport: { width: 1280, height: 800 } },
  "a dark phone": { colorScheme: "dark", viewport: { width: 360, height: 740 }, hasTouch: true },
};

for (const [name, settings] of Object.entries(screens)) {
  test.describe(name, () => {
    test.use({ ...settings, contextOptions: { reducedMotion: "reduce" } });

    test("every state is accessible and fits the screen", async ({ demo, page, visitor }) => {
      await page.goto(demo.page);
      await expect(page.getByText("Choose an address book")).toBeVisible();
      await expectAccessible(page);
      await visitor.press("Try a sample book");
      await expect(visitor.headline).toBeInViewport();
      await expectAccessible(page);
      await visitor.show("Skipped");
      await expectAccessible(page);
      await visitor.choose("empty.csv", "");
      await expect(visitor.alert).toBeInViewport();
      await expectAccessible(page);
    });
  });
}

test("the keyboard alone is enough", async ({ demo, page, visitor }) => {
  async function tabTo(control) {
    for (let presses = 0; presses < 20; presses++) {
      await page.keyboard.press("Tab");
      if (await control.evaluate((element) => element === document.activeElement)) return;
    }
    await expect(control).toBeFocused();
  }
  await page.goto(demo.page);
  await tabTo(page.getByLabel("Drop or choose a file"));
  await tabTo(page.getByLabel("Or paste"));
  await page.keyboard.type(`${writer.email}\nnobody@example.org`);
  await tabTo(page.getByRole("button", { name: "Look up the pasted list" }));
  await page.keyboard.press("Enter");
  await expect(visitor.rows("Registered")).toContainText([writer.id]);
  await tabTo(page.getByRole("radio", { name: /^Registered/ }));
  await page.keyboard.press("ArrowRight");
  await expect(visitor.rows("Not registered")).toContainText(["nobody@example.org"]);
});
