// Profiles a whole run with @datadog/pprof at 1 kHz, and saves the profile as its users do.
const pprof = require('../../.tools/npm/peers/node_modules/@datadog/pprof');

pprof.time.start({ intervalMicros: 1000, durationMillis: 60000 });
process.prependListener('exit', () => require('node:fs').writeFileSync(`datadog-${process.pid}.pb.gz`, pprof.encodeSync(pprof.time.stop())));
