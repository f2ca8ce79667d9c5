// Node.js only. An HTTP server on loopback that prints its port, and answers each request with
// a little JSON. Truth: its JavaScript time is under handle.
const http = require('node:http');

const items = Array.from({ length: 50 }, (_, id) => ({ id, name: `item ${id}`, tags: ['a', 'b'] }));
function handle(request, response) {
  response.setHeader('content-type', 'application/json');
  response.end(JSON.stringify({ url: request.url, items: items.filter((item) => item.id % 2 === 0) }));
}
const server = http.createServer(handle).listen(0, '127.0.0.1', () => console.log(server.address().port));
