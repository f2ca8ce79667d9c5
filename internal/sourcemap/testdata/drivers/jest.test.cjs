test("the app", async () => {
  require("../main.ts");
  await new Promise((done) => setTimeout(done));
}, 600_000);
