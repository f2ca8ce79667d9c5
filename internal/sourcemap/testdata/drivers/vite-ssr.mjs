// Loads the app as a framework's development server does, and listens nowhere.
import { createServer } from "vite";

const server = await createServer({ logLevel: "error", server: { middlewareMode: true, ws: false, watch: null } });
if (process.argv[2] === "runner") await server.environments.ssr.runner.import("/main.ts");
else await server.ssrLoadModule("/main.ts");
await server.close();
