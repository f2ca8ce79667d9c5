// Real programs, at rest with a full heap. Usage: node programs.cjs FOLDER_OF_TYPESCRIPT
const http = require('node:http');

class Order { constructor(url) { this.url = url; this.lines = url.split('/').map(part => new Line(part)); } }
class Line { constructor(part) { this.part = part.repeat(3); this.added = new Date(); } }
const kept = [];

require('./obey.cjs')({
  typescript() {
    const ts = require(process.argv[2]);
    const program = ts.createProgram([`${process.argv[2]}/lib/lib.es2015.d.ts`], { noEmit: true, types: [], lib: ['lib.es2020.d.ts'] });
    kept.push(program, ts.getPreEmitDiagnostics(program));
  },
  // It has served 2000 requests, and has 100 under way.
  async server() {
    const server = http.createServer((request, response) => {
      kept.push(new Order(request.url));
      if (request.url.startsWith('/wait')) server.emit('waiting', kept.push(response));
      else response.end('ok');
    });
    server.keepAliveTimeout = 0;
    await new Promise(resolve => server.listen(0, '127.0.0.1', resolve));
    const agent = new http.Agent({ keepAlive: true });
    const get = path => new Promise(resolve => http.get({ host: '127.0.0.1', port: server.address().port, path, agent }, r => r.resume().on('end', resolve)));
    for (let n = 0; n < 2000; n++) await get(`/orders/${n}/lines`);
    for (let n = 0; n < 100; n++) await new Promise(resolve => { server.once('waiting', resolve); get(`/wait/${n}`); });
  },
  // From now on it makes garbage, and its young space is at its full size.
  churn() {
    const litter = count => { for (let n = 0; n < count; n++) globalThis.scrap = new Order(`/scrap/${n}`); };
    litter(1e6);
    setInterval(litter, 10, 1000);
  },
  // Over two seconds, it takes this many megabytes more.
  swell(megabytes) {
    for (let n = 0; n < megabytes; n++) setTimeout(() => kept.push(Buffer.alloc(1e6, 1)), (2000 * n) / megabytes);
  },
  // Small objects fill the heap, up to about this many megabytes.
  fill(megabytes) {
    while (process.memoryUsage().heapUsed < megabytes * 1e6) {
      kept.push(new Map(Array.from({ length: 10000 }, (_, n) => [n, new Order(`/orders/${kept.length}-${n}`)])));
    }
  },
});
