// No framework. See work.cjs.
const http = require('node:http');
const { serve, truth, announce } = require('./work.cjs');

async function answer(method, url) {
  if (/^\/shops\/[^/]+\/orders\/(\d+)/.test(url)) return await serve('order');
  if (method === 'DELETE' && url.startsWith('/users/')) return await serve('user');
  return truth;
}

const server = http.createServer(async (req, res) => res.end(JSON.stringify(await answer(req.method, req.url))));
server.listen(0, '127.0.0.1', () => announce(server));
