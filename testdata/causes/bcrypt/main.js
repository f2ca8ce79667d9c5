// Planted cause: the package bcrypt, which hashes on libuv's pool while JavaScript waits.
const bcrypt = require('bcrypt');

Promise.all(['a', 'b', 'c'].map((password) => bcrypt.hash(password, 12)));
