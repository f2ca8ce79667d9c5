// Express 4, whose routers keep their prefixes only as regular expressions. See work.cjs.
process.env.EXPRESS = 'express4';
require('./express.cjs');
