// Express, with a router below a prefix that has a parameter, and a mounted application. See work.cjs.
const express = require(process.env.EXPRESS ?? 'express');
const { serve, truth, announce } = require('./work.cjs');

const orders = express.Router().get('/:id', async (req, res) => res.json(await serve('order')));
const shop = express.Router().use('/orders', orders);
const users = express().delete('/:name', (req, res, next) => {
  serve('user').then((result) => res.json(result), next);
});

const app = express().use(express.json()).use('/shops/:shop', shop).use('/users', users);
app.get('/truth', (req, res) => res.json(truth));
const server = app.listen(0, '127.0.0.1', () => announce(server));
