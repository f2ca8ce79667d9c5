// Preloaded, this runs V8's own sampler over the whole program, freed objects included, and prints its bytes by function.
const { Session } = require('node:inspector');

/** @typedef {{ callFrame: { functionName: string }, selfSize: number, children: ProfileNode[] }} ProfileNode */

const session = new Session();
session.connect();
session.post('HeapProfiler.startSampling', {
  samplingInterval: 64 * 1024,
  includeObjectsCollectedByMajorGC: true,
  includeObjectsCollectedByMinorGC: true,
});

process.on('exit', function reportOfPeer() {
  session.post('HeapProfiler.stopSampling', (error, result) => {
    if (error) throw error;
    /** @type {Map<string, number>} */
    const totals = new Map();
    /** @type {Map<string, number>} */
    const own = new Map();
    /** @type {(node: ProfileNode, callers: Set<string>) => number} */
    const add = (node, callers) => {
      const name = node.callFrame.functionName;
      const outermost = !callers.has(name);
      callers.add(name);
      own.set(name, (own.get(name) ?? 0) + node.selfSize);
      const bytes = node.children.reduce((sum, child) => sum + add(child, callers), node.selfSize);
      if (outermost) {
        callers.delete(name);
        totals.set(name, (totals.get(name) ?? 0) + bytes);
      }
      return bytes;
    };
    const bytes = add(result.profile.head, new Set());
    require('node:fs').writeFileSync(String(process.env.PEER_OUTPUT), JSON.stringify({ bytes, totals: Object.fromEntries(totals), own: Object.fromEntries(own) }));
  });
});
