// Next.js, on the folder next once that is built. One route is a page and the other a route handler. See work.cjs.
const http = require('node:http');
const { announce, serve, truth } = require('./work.cjs');

// The bundles call this, so that the work keeps its names.
globalThis.serve = serve;
const app = require('next')({ dir: process.env.NEXT_APP });
app.prepare().then(() => {
  const handle = app.getRequestHandler();
  const server = http.createServer((req, res) => (req.url === '/truth' ? res.end(JSON.stringify(truth)) : handle(req, res)));
  server.listen(0, '127.0.0.1', () => announce(server));
});
