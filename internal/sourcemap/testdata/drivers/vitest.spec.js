import { test } from "vitest";

test("the app", async () => {
  await import("../main.ts");
  await new Promise((done) => setTimeout(done));
}, 600_000);
