// NestJS, with its decorators applied by hand. One controller has an interceptor. See work.cjs.
require('reflect-metadata');
const { Controller, Delete, Get, Module, UseInterceptors } = require('@nestjs/common');
const { NestFactory } = require('@nestjs/core');
const { map } = require('rxjs');
const { serve, truth, announce } = require('./work.cjs');

class Orders {
  async find() {
    return await serve('order');
  }
}

class Users {
  remove() {
    return serve('user');
  }
  truth() {
    return truth;
  }
}

class App {}

const decorate = (decorator, type, name) => decorator(type.prototype, name, Object.getOwnPropertyDescriptor(type.prototype, name));
decorate(Get('orders/:id'), Orders, 'find');
decorate(Delete('users/:name'), Users, 'remove');
decorate(Get('truth'), Users, 'truth');
UseInterceptors({ intercept: (context, next) => next.handle().pipe(map((data) => ({ data }))) })(Orders);
Controller('shops/:shop')(Orders);
Controller()(Users);
Module({ controllers: [Orders, Users] })(App);

NestFactory.create(App, { logger: false })
  .then((app) => app.listen(0, '127.0.0.1'))
  .then(announce);
