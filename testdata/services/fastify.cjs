// Fastify, with a plugin below a prefix. No handler takes the request. See work.cjs.
const app = require('fastify')();
const { serve, truth, announce } = require('./work.cjs');

app.register(async (shop) => shop.get('/orders/:id', async () => await serve('order')), { prefix: '/shops/:shop' });
app.delete('/users/:name', () => serve('user'));
app.get('/truth', () => truth);
app.listen({ port: 0, host: '127.0.0.1' }, () => announce(app.server));
