// Preloaded into a server, this starts and stops @datadog/pprof at each SIGUSR2. It samples at 100 Hz, and has a context for each request.
const http = require('node:http');
const { time } = require('@datadog/pprof');

const { emit } = http.Server.prototype;
let running = false;
http.Server.prototype.emit = function (event, req, ...rest) {
  if (!running || event !== 'request') return emit.call(this, event, req, ...rest);
  return time.runWithContext({ method: req.method }, () => emit.call(this, event, req, ...rest));
};

process.on('SIGUSR2', () => {
  running = !running;
  if (running) time.start({ intervalMicros: 10000, withContexts: true, useCPED: true, collectCpuTime: true });
  else time.stop(false, ({ context }) => context?.context ?? {});
});
