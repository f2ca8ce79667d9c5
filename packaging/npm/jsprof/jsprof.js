#!/usr/bin/env node
// Runs the binary that npm installed from this platform's package.
'use strict';
const { spawn } = require('node:child_process');
const { constants } = require('node:os');

const platform = `${process.platform}-${process.arch}`;
const windows = process.platform === 'win32';

function findBinary() {
  try {
    return require.resolve(`@jsprof/${platform}/jsprof${windows ? '.exe' : ''}`);
  } catch {
    console.error(`jsprof: the package @jsprof/${platform} is not installed.`);
    console.error('Install jsprof without --omit=optional. It has binaries for Linux, macOS and Windows, on x64 and arm64.');
    return process.exit(1);
  }
}

/** @param {string} binary @param {string[]} args */
function runAsChild(binary, args) {
  /** @type {NodeJS.Signals[]} */
  const signals = windows ? ['SIGINT'] : ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT', 'SIGUSR1', 'SIGUSR2'];
  for (const signal of signals) {
    // jsprof takes a signal that also reached it through the process group as one.
    // On Windows the console tells it of Ctrl-C, and kill would end it on the spot.
    process.on(signal, () => windows || child.kill(signal));
  }
  const child = spawn(binary, args, { stdio: 'inherit' });
  child.on('error', (error) => {
    console.error(`jsprof: cannot run ${binary}: ${error.message}`);
    process.exit(1);
  });
  child.on('exit', (status, signal) => process.exit(signal ? 128 + constants.signals[signal] : status));
}

runAsChild(findBinary(), process.argv.slice(2));
