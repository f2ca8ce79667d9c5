// Hono, with a mounted application that has middleware. See work.cjs.
const { Hono } = require('hono');
const { serve: listen } = require('@hono/node-server');
const { serve, truth, announce } = require('./work.cjs');

const shop = new Hono().use(async (c, next) => await next()).get('/orders/:id', async (c) => c.json(await serve('order')));
const app = new Hono().route('/shops/:shop', shop);
app.delete('/users/:name', async (c) => c.json(await serve('user')));
app.get('/truth', (c) => c.json(truth));
const server = listen({ fetch: app.fetch, port: 0, hostname: '127.0.0.1' }, () => announce(server));
