// Preloaded with --require, this starts the OpenTelemetry SDK. The work of each request gets a span of its own.
const { context, trace } = require('@opentelemetry/api');
const { AsyncLocalStorageContextManager } = require('@opentelemetry/context-async-hooks');
const { HttpInstrumentation } = require('@opentelemetry/instrumentation-http');
const { TracerProvider } = require('@opentelemetry/sdk-trace');
const { truth } = require('./work.cjs');

context.setGlobalContextManager(new AsyncLocalStorageContextManager().enable());
trace.setGlobalTracerProvider(new TracerProvider());
new HttpInstrumentation().enable();
require('node:http');

const tracer = trace.getTracer('work');
globalThis.inSpan = (kind, load) =>
  tracer.startActiveSpan(`load ${kind}`, async (span) => {
    const { traceId, spanId } = span.spanContext();
    truth.spans[spanId] = { traceId, kind };
    try {
      return await load(kind);
    } finally {
      span.end();
    }
  });
