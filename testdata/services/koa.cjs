// Koa, with nested routers. See work.cjs.
const Koa = require('koa');
const { Router } = require('@koa/router');
const { serve, truth, announce } = require('./work.cjs');

const shop = new Router().use(async (ctx, next) => await next());
shop.get('/orders/:id', async (ctx) => (ctx.body = await serve('order')));
const router = new Router().use('/shops/:shop', shop.routes());
router.delete('/users/:name', async (ctx) => (ctx.body = await serve('user')));
router.get('/truth', (ctx) => (ctx.body = truth));
const server = new Koa().use(router.routes()).listen(0, '127.0.0.1', () => announce(server));
